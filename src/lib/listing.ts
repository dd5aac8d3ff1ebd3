// A numbered list with buttons, as a command posts it.

export const BUTTONS_PER_POST = 25;

export interface Item {
  text: string;
  buttons: { action: string; label: string; style?: "primary" | "danger" }[];
}

/** A list in as few posts as hold its buttons. Each button carries its item's number. */
export function listing(heading: string, items: Item[]): Item[] {
  let post: Item = { text: heading, buttons: [] };
  const posts = [post];
  for (const [index, { text, buttons }] of items.entries()) {
    if (post.buttons.length + buttons.length > BUTTONS_PER_POST) {
      post = { text: "", buttons: [] };
      posts.push(post);
    }
    post.text = `${post.text}\n\n**${index + 1}.** ${text}`.trimStart();
    post.buttons.push(...buttons.map((button) => ({ ...button, label: `${button.label} ${index + 1}` })));
  }
  return posts;
}
