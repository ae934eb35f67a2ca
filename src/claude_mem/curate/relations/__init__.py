"""The parts of the judgement in `curate.relate`: vocabulary, parsing, comparison and the trained model."""
