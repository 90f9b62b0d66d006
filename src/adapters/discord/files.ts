import { posix } from "node:path";
import { type Body, flatten, type Media, type Message } from "./wire.ts";

type File = Body["attachments"][number];

const bodiesOf = (message: Message): Body[] => [message, ...message.message_snapshots.map((each) => each.message)];

/** The pictures and files inside embeds and components, which Discord leaves out of `attachments`. */
export function mediaOf({ embeds, components }: Body): Media[] {
  const shown = flatten(components).flatMap(({ media, file, items }) => [media, file, ...items.map((i) => i.media)]);
  // Beside a person's own words, a typed embed is only a link's preview.
  const pictures = embeds.filter(({ type }) => !type || type === "rich").map(({ image }) => image);
  return [...pictures, ...shown].flatMap((media) => media ?? []);
}

/** Undefined unless Discord itself serves it. Its `url` may be anybody's address, and must not be fetched. */
export function fileOf({ url, proxy_url, content_type, attachment_id }: Media): File | undefined {
  const address = attachment_id ? url : proxy_url;
  if (!address || !URL.canParse(address) || !(content_type || attachment_id)) return undefined;
  const { pathname } = new URL(address);
  return { id: attachment_id ?? pathname, filename: posix.basename(pathname), size: 0, url: address, content_type };
}

/** Every file that a message shows, those of a forward included. */
export function filesOf(message: Message): File[] {
  const files = bodiesOf(message).flatMap((body) => [
    ...body.attachments,
    ...mediaOf(body).flatMap((media) => fileOf(media) ?? []),
  ]);
  return files.filter((file, at) => files.findIndex(({ id }) => id === file.id) === at);
}
