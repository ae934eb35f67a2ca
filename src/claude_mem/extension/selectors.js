// All that the extension knows about claude.ai's pages. When the site changes, this is the file to edit.
const SITE = {
  conversationPath: /^\/(chat|share)\//,
  prompt: '[data-testid="user-message"]',
  reply: '[data-testid="assistant-message"], .font-claude-response, .font-claude-message',
  unfinished: '[data-is-streaming="true"]',
  messageBox: '[data-testid="chat-input"][contenteditable="true"], .ProseMirror[contenteditable="true"]',
};
