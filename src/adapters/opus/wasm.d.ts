// The package has types only for its main entry, which prefers native code.
declare module "@evan/opus/wasm/index.mjs" {
  interface Format {
    channels: number;
    sample_rate: number;
  }
  export class Encoder {
    constructor(format: Format & { application: "voip" });
    encode(pcm: Int16Array): Uint8Array;
  }
  export class Decoder {
    constructor(format: Format);
    decode(packet: Uint8Array): Uint8Array;
  }
}
