import { installed } from "../../../base/optional-package.ts";
import { loadOpus, OPUS_PACKAGE } from "../../opus/codec.ts";

export async function loadVoicePackages() {
  const range = `@discordjs/voice@0.19.2 ${OPUS_PACKAGE}`;
  const library = await installed(import("@discordjs/voice"), range, "Voice on Discord");
  return { library, opus: await loadOpus() };
}

export type VoicePackages = Awaited<ReturnType<typeof loadVoicePackages>>;
