"""Drives one memory tool through its library, in that tool's environment: `worker.py NAME STORE [QUERY]`.

With a query it searches once, which is the cold search of a tool that has no command for it. Otherwise it reads texts
and queries as JSON, and prints its timings and rankings.
"""

import json
import os
import sys
import time
from functools import partialmethod

BATCH = 50


class ClaudeMem:
    def __init__(self, store):
        from claude_mem import Memory

        self.memory = Memory(store, os.path.join(store, "store"))

    def add(self, texts, first):
        messages = [{"role": "user", "content": text, "id": str(place)} for place, text in enumerate(texts, first)]
        self.memory.ingest(messages, session=str(first))

    def search(self, query):
        return [hit.message_id and int(hit.message_id) for hit in self.memory.search(query)]


class MemPalace:
    def __init__(self, store):
        from mempalace.palace import get_collection

        self.store = store
        self.collection = get_collection(store)

    def add(self, texts, first):
        """In one batch, as its own miner does."""
        places = [str(place) for place in range(first, first + len(texts))]
        labels = [{"wing": "bench", "room": "general", "source_file": place, "chunk_index": 0} for place in places]
        self.collection.upsert(documents=texts, ids=places, metadatas=labels)

    def search(self, query):
        from mempalace.searcher import search_memories

        return [int(hit["source_file"]) for hit in search_memories(query, self.store, n_results=10)["results"]]


class Mem0:
    def __init__(self, store):
        import fastembed

        # mem0 has no setting for a model that is already on disk.
        for model in (fastembed.TextEmbedding, fastembed.SparseTextEmbedding):
            model.__init__ = partialmethod(model.__init__, specific_model_path=os.environ["PEER_MODEL"])
        from mem0 import Memory

        vectors = {"path": os.path.join(store, "qdrant"), "embedding_model_dims": 384, "on_disk": True}
        self.memory = Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {"model": "sentence-transformers/all-MiniLM-L6-v2"}},
                "vector_store": {"provider": "qdrant", "config": vectors},
                "llm": {"provider": "openai", "config": {"api_key": "unused"}},
                "history_db_path": os.path.join(store, "history.db"),
            }
        )

    def add(self, texts, first):
        for place, text in enumerate(texts, first):
            self.memory.add(text, user_id="bench", metadata={"place": place}, infer=False)

    def search(self, query):
        found = self.memory.search(query, top_k=10, filters={"user_id": "bench"})
        return [hit["metadata"]["place"] for hit in found["results"]]


def main(name, store, query=None):
    tool = {"claude-mem": ClaudeMem, "mempalace": MemPalace, "mem0": Mem0}[name](store)
    if query:
        print(tool.search(query))
        return
    job = json.load(sys.stdin)
    texts = job["texts"]
    tool.add(texts[:1], 0)
    started = time.process_time()
    for first in range(1, len(texts), BATCH):
        tool.add(texts[first : first + BATCH], first)
    result = {"ingest_rate": (len(texts) - 1) / (time.process_time() - started), "seconds": [], "rankings": []}
    tool.search("warm up")
    for each in job["queries"]:
        started = time.perf_counter()
        result["rankings"].append(tool.search(each))
        result["seconds"].append(time.perf_counter() - started)
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
