import { generateKeyPairSync, sign } from "node:crypto";

export const u16 = (value: number) => Buffer.of(value >> 8, value & 0xff);
const u32 = (value: number) => Buffer.concat([u16(value >>> 16), u16(value & 0xffff)]);
const u64 = (value: bigint) => Buffer.from(value.toString(16).padStart(16, "0"), "hex");

/** RFC 9420's vector, for lengths under 16 KiB. */
function vector(...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  return Buffer.concat([body.length < 64 ? Buffer.of(body.length) : u16(0x4000 | body.length), body]);
}

const [MLS_10, PUBLIC_MESSAGE, BASIC_CREDENTIAL, ADD, REMOVE] = [1, 1, 1, 1, 3].map(u16);
const FIRST_EXTERNAL_SENDER = Buffer.concat([Buffer.of(2), u32(0)]);
const PROPOSAL = Buffer.of(2);

export const add = (keyPackage: Buffer) => Buffer.concat([ADD, keyPackage]);
export const remove = (leaf: number) => Buffer.concat([REMOVE, u32(leaf)]);

/** The voice server's part in MLS: it is no member of a call's group, but signs each proposal to change it. */
export class ExternalSender {
  readonly #keys = generateKeyPairSync("ec", { namedCurve: "P-256" });
  /** The key's last 65 bytes are its point. */
  readonly identity = Buffer.concat([
    vector(this.#keys.publicKey.export({ type: "spki", format: "der" }).subarray(-65)),
    BASIC_CREDENTIAL,
    vector(Buffer.of(0)),
  ]);

  propose(channel: string, epoch: bigint, proposals: Buffer[]): Buffer {
    const group = vector(u64(BigInt(channel)));
    const signed = proposals.flatMap((proposal) => {
      const parts = [MLS_10, PUBLIC_MESSAGE, group, u64(epoch), FIRST_EXTERNAL_SENDER, vector(), PROPOSAL, proposal];
      const labelled = Buffer.concat([vector(Buffer.from("MLS 1.0 FramedContentTBS")), vector(...parts)]);
      return [...parts, vector(sign("sha256", labelled, this.#keys.privateKey))];
    });
    return vector(...signed);
  }
}
