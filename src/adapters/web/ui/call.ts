import { useRef, useState } from "preact/hooks";
import type { Target } from "../../../base/place.ts";
import type { CallRequest, Reply } from "../protocol.ts";
import { answerCall, offerCall } from "./api.ts";

const MICROPHONE_PROBLEMS: Record<string, string> = {
  NotAllowedError: "The browser may not use the microphone. Allow it in this site's settings, then try again.",
  NotFoundError: "The browser found no microphone. Connect one, then try again.",
};

/** On a busy machine, one handshake in a few hundred breaks. */
const TRIES = 2;

/** This tab's voice call. It goes on while the visitor looks at other threads, or acts as somebody else. */
interface Call extends Target {
  user: string;
  state: "connecting" | "listening" | "muted";
}

async function openMicrophone(): Promise<MediaStream> {
  if (!navigator.mediaDevices)
    throw new Error("A browser gives a page the microphone only on localhost or over HTTPS.");
  // Without echo cancellation, the bot would take its own voice for an interruption.
  const audio = { echoCancellation: true, noiseSuppression: true };
  return navigator.mediaDevices.getUserMedia({ audio }).catch(({ name, message }: Error) => {
    throw new Error(MICROPHONE_PROBLEMS[name] ?? `The microphone could not be opened (${message}).`);
  });
}

/** Joins the microphone and the speakers to the bot until `line` is aborted, by either side. */
async function connect(
  request: CallRequest,
  microphone: MediaStream,
  line: AbortController,
  tries = TRIES,
): Promise<Reply> {
  const { call, offer } = await offerCall(request);
  line.signal.throwIfAborted();
  const peer = new RTCPeerConnection({ iceServers: [] });
  const speakers = new Audio();
  line.signal.addEventListener("abort", () => {
    peer.close();
    speakers.srcObject = null;
  });
  speakers.autoplay = true;
  peer.ontrack = ({ track }) => {
    speakers.srcObject = new MediaStream([track]);
  };
  // Until the channel comes, it is the bot's reply that tells of a failure.
  peer.ondatachannel = ({ channel }) => {
    channel.addEventListener("close", () => line.abort("ended"));
    peer.onconnectionstatechange = () => peer.connectionState === "failed" && line.abort("ended");
  };
  await peer.setRemoteDescription({ type: "offer", sdp: offer });
  for (const track of microphone.getTracks()) peer.addTrack(track);
  await peer.setLocalDescription();
  const reply = await answerCall({ call, answer: peer.localDescription?.sdp ?? "" });
  if (!reply.broken || tries === 1 || line.signal.aborted) return reply;
  peer.close();
  return connect(request, microphone, line, tries - 1);
}

export function useCall() {
  const [call, setCall] = useState<Call>();
  const current = useRef<{ line: AbortController; microphone?: MediaStream }>(undefined);

  /** Resolves with the bot's reply, whose notice says why if it did not join. */
  async function start(request: CallRequest): Promise<Reply> {
    current.current?.line.abort("hung up");
    const line = new AbortController();
    const own: NonNullable<typeof current.current> = { line };
    const release = () => {
      for (const track of own.microphone?.getTracks() ?? []) track.stop();
      if (current.current === own) setCall(undefined);
    };
    current.current = own;
    line.signal.addEventListener("abort", release);
    setCall({ ...request, state: "connecting" });
    try {
      own.microphone = await openMicrophone();
      line.signal.throwIfAborted();
      for (const track of own.microphone.getTracks()) track.onended = () => line.abort("ended");
      const reply = await connect(request, own.microphone, line);
      if (reply.notice || !reply.thread) line.abort("ended");
      if (!line.signal.aborted) setCall({ ...request, thread: reply.thread, state: "listening" });
      return reply;
    } catch (error) {
      line.abort("ended");
      release();
      if (line.signal.reason === "hung up") return {};
      throw error;
    }
  }

  function mute(isMuted: boolean): void {
    for (const track of current.current?.microphone?.getTracks() ?? []) track.enabled = !isMuted;
    setCall((before) => before && { ...before, state: isMuted ? "muted" : "listening" });
  }

  return { call, start, mute, hangUp: () => current.current?.line.abort("hung up") };
}
