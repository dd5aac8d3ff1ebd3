/** Does something in the chat without its event, as when the bot is down for longer than events are repeated. */
export function unheard(chat, act) {
  const [sender, method] = chat.name === "slack" ? [chat, "event"] : [chat.gateway, "dispatch"];
  sender[method] = () => {};
  try {
    return act();
  } finally {
    delete sender[method];
  }
}
