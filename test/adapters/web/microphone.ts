import type { Page } from "playwright-core";
import { speech } from "../../support/speech.ts";

export const MEDIA_ARGS = [
  "--use-fake-device-for-media-stream",
  "--use-fake-ui-for-media-stream",
  // For a machine that has no other address.
  "--allow-loopback-in-peer-connection",
];

interface Rig {
  say(samples: number[]): void;
  track: MediaStreamTrack;
  peer: RTCPeerConnection;
}
declare const rig: Rig;

/** Chromium can only loop one file as its microphone, so the page gets a track on which a test speaks when it likes. */
export async function attachMicrophone(page: Page) {
  await page.evaluate(() => {
    const own: Partial<Rig> = {};
    Object.assign(window, { rig: own });
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (constraints) => {
      for (const track of (await ask(constraints)).getTracks()) track.stop();
      const context = new AudioContext();
      const destination = context.createMediaStreamDestination();
      own.track = destination.stream.getTracks()[0];
      own.say = (samples) => {
        const buffer = context.createBuffer(1, samples.length, 24_000);
        buffer.getChannelData(0).set(samples.map((sample) => sample / 32_768));
        const source = new AudioBufferSourceNode(context, { buffer });
        source.connect(destination);
        source.start();
      };
      return destination.stream;
    };
    window.RTCPeerConnection = new Proxy(RTCPeerConnection, {
      construct(Peer, [config]) {
        own.peer = new Peer(config);
        return own.peer;
      },
    });
  });

  return {
    say: (text: string) => page.evaluate((samples) => rig.say(samples), [...speech(text)]),
    state: () => page.evaluate(() => ({ on: rig.track.readyState === "live", enabled: rig.track.enabled })),
    /** What the speakers have played so far: its energy, and its length in seconds. */
    played: () =>
      page.evaluate(async () => {
        const played = { energy: 0, seconds: 0 };
        (await rig.peer.getStats()).forEach(({ type, totalAudioEnergy = 0, totalSamplesDuration = 0 }) => {
          if (type === "inbound-rtp")
            Object.assign(played, { energy: totalAudioEnergy, seconds: totalSamplesDuration });
        });
        return played;
      }),
  };
}
