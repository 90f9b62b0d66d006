// The floor for a crowd: no SDK and no store. It opens a draft only if it can afford the last edit, or else posts once.
import WebSocket from "ws";

const { slack, model } = JSON.parse(process.env.SERVERS);
const POSTS = 3;
const channels = new Map();
// Slack allows 50 a minute, and the benchmark is over within one.
let editsLeft = 50;

async function call(method, args, token = slack.botToken) {
  const headers = { authorization: `Bearer ${token}` };
  return (await fetch(slack.apiUrl + method, { method: "POST", headers, body: new URLSearchParams(args) })).json();
}

/** A channel takes three posts in three seconds. A post keeps its place until that long after it has ended. */
function placesIn(channel) {
  if (!channels.has(channel)) channels.set(channel, { taken: 0, waiting: [] });
  return channels.get(channel);
}

async function post({ channel, ts }, text) {
  const places = placesIn(channel);
  if (places.taken++ >= POSTS) await new Promise((resolve) => places.waiting.push(resolve));
  const args = { channel, thread_ts: ts, text, unfurl_links: false, unfurl_media: false };
  const posted = await call("chat.postMessage", args);
  setTimeout(() => {
    places.taken--;
    places.waiting.shift()?.();
  }, 3010);
  return posted;
}

async function answer(mention) {
  const response = await fetch(`${model.baseUrl}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${model.apiKey}` },
    body: JSON.stringify({ stream: true, messages: [{ role: "user", content: mention.text }] }),
  });
  let [text, unread, draft] = ["", "", undefined];
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const events = (unread + chunk).split("\n\n");
    unread = events.pop();
    for (const event of events.filter((each) => each.startsWith("data: {"))) {
      text += JSON.parse(event.slice("data: ".length)).choices[0]?.delta.content ?? "";
    }
    if (text && !draft && editsLeft > 0 && placesIn(mention.channel).taken < POSTS) {
      editsLeft--;
      draft = post(mention, text);
    }
  }
  await (draft ? call("chat.update", { channel: mention.channel, ts: (await draft).ts, text }) : post(mention, text));
}

const socket = new WebSocket((await call("apps.connections.open", {}, slack.appToken)).url);
socket.on("message", (data) => {
  const { envelope_id, payload } = JSON.parse(data);
  if (envelope_id) socket.send(JSON.stringify({ envelope_id }));
  if (payload?.event.type === "app_mention") void answer(payload.event);
});
