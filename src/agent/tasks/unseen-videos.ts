import { digest } from "../../base/ids.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { oneLine } from "../../base/text.ts";
import { hasFfmpeg } from "../../media/ffmpeg.ts";
import type { Event } from "../log/events.ts";
import { type Frame, ROOT } from "../log/state.ts";
import type { Model, ToolSpec } from "../models/model.ts";
import { commitIntent, type TaskContext } from "../runtime.ts";
import { VIEW_VIDEO } from "../tools/media/view-video.ts";

// A topic outlives an erasure, so it does not spell out the file's name.
const topicOf = (path: string) => `video ${digest(path)}`;

function whyUnseen({ name, vision }: Model): string {
  if (!vision) return `the model ${name} does not see images`;
  return hasFfmpeg() ? `${VIEW_VIDEO} is turned off here` : "ffmpeg is not installed where the bot runs";
}

/** Tells the thread and the model, once for each, of the request's videos that the model has no way to see. */
export async function tellOfUnseenVideos(context: TaskContext, frame: Frame, model: Model, tools: ToolSpec[]) {
  const { run, journal } = context;
  if (frame.id !== ROOT || tools.some(({ name }) => name === VIEW_VIDEO)) return;
  const requests = run.joined.length ? journal.state.runs.filter((each) => (each.joinedTo ?? each) === run) : [run];
  const events = requests
    .flatMap(({ job }) => (job.type === "message" ? job.files : []))
    .filter(({ mediaType, path }) => mediaType.startsWith("video/") && !frame.conversation.informed?.has(topicOf(path)))
    .flatMap(({ name, path }): Event[] => {
      const text = `The video ${oneLine(name, 100)} was not seen: ${whyUnseen(model)}.`;
      return [
        { type: "frame.informed", frame: frame.id, topic: topicOf(path), text },
        { type: "notice.given", text: escapeMarkdown(text) },
      ];
    });
  if (events.length) await commitIntent(context, () => events);
}
