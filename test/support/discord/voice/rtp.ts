import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";

export const ENCRYPTION = "aead_aes256_gcm_rtpsize";
const [HEADER, TAG, NONCE] = [12, 16, 4];

const padded = (nonce: Buffer) => Buffer.concat([nonce], 12);

/** A packet as Discord forwards it: with a header extension, of which only the start is not encrypted. */
export function seal(key: Buffer, ssrc: number, sequence: number, frame: Buffer): Buffer {
  const header = Buffer.concat([Buffer.of(0x90, 120), Buffer.alloc(10), Buffer.of(0xbe, 0xde, 0, 1)]);
  header.writeUInt16BE(sequence % 2 ** 16, 2);
  header.writeUInt32BE(sequence * 960, 4);
  header.writeUInt32BE(ssrc, 8);
  const nonce = randomBytes(NONCE);
  const cipher = createCipheriv("aes-256-gcm", key, padded(nonce)).setAAD(header);
  const body = cipher.update(Buffer.concat([Buffer.of(0x10, 0x7f, 0, 0), frame]));
  return Buffer.concat([header, body, cipher.final(), cipher.getAuthTag(), nonce]);
}

/** The frame in a packet of the bot's. Throws if it has another key. */
export function open(key: Buffer, packet: Buffer): Buffer {
  const decipher = createDecipheriv("aes-256-gcm", key, padded(packet.subarray(-NONCE)));
  decipher.setAAD(packet.subarray(0, HEADER)).setAuthTag(packet.subarray(-NONCE - TAG, -NONCE));
  return Buffer.concat([decipher.update(packet.subarray(HEADER, -NONCE - TAG)), decipher.final()]);
}
