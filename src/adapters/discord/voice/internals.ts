// The workarounds that rely on how @discordjs/voice works inside. package.json pins its version for their sake.
// Checked against: @discordjs/voice 0.19.2.
// After an upgrade, read each one against the new source and update that line. A test compares it with what is installed.
import type { VoiceConnection } from "@discordjs/voice";

function networkOf({ state }: VoiceConnection) {
  return "networking" in state ? state.networking.state : undefined;
}

function daveOf(connection: VoiceConnection) {
  const network = networkOf(connection);
  return network && "dave" in network ? network.dave : undefined;
}

/**
 * The library is "ready" before it has the keys of the end-to-end encryption (DAVE). Until it has, it sends sound
 * without that encryption, which clients drop, and hands out what it receives still encrypted, which decodes as noise.
 */
export function canCarrySound(connection: VoiceConnection): boolean {
  const dave = daveOf(connection);
  return connection.state.status === "ready" && (!dave?.protocolVersion || dave.session?.ready === true);
}

/** After many packets that it cannot decrypt, the library asks for new keys. With a call's first keys, it only throws. */
export function renewKeysAfter(error: Error, connection: VoiceConnection): void {
  if (error.message.startsWith("Failed to decrypt")) daveOf(connection)?.recoverFromInvalidTransition(0);
}

/** The library throws inside its sockets' handlers, on a short datagram or a refused key. That would end the process. */
export function catchSocketErrors(connection: VoiceConnection, report: (error: unknown) => void): void {
  const caught =
    <Input>(handle: (input: Input) => void) =>
    (input: Input) => {
      try {
        handle(input);
      } catch (error) {
        report(error);
      }
    };
  connection.receiver.onUdpMessage = caught(connection.receiver.onUdpMessage);
  connection.on("stateChange", () => {
    const network = networkOf(connection);
    if (network && "ws" in network && !Object.hasOwn(network.ws, "onMessage"))
      network.ws.onMessage = caught(network.ws.onMessage.bind(network.ws));
  });
}
