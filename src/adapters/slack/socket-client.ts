import { SMConnectAbortedError, SocketModeClient, type SocketModeOptions } from "@slack/socket-mode";
import { z } from "zod";
import { clientOptions, silent } from "./api.ts";

/** A socket that answers no ping for this long is dead. */
const SILENCE_MS = 7500;
const HELLO_MS = 20_000;

const Disconnect = z.object({ type: z.literal("disconnect"), reason: z.string() });

function disconnectReason(packet: unknown): string | undefined {
  if (typeof packet !== "string" || !packet.includes('"disconnect"')) return undefined;
  try {
    return Disconnect.safeParse(JSON.parse(packet)).data?.reason;
  } catch {
    return undefined;
  }
}

/** One socket, from Slack's greeting to its end. It emits "change" whenever `up` or `expiring` has changed. */
export class SocketClient extends SocketModeClient {
  up = false;
  /** Slack has asked for a new socket, and still delivers on this one. */
  expiring = false;
  /** Socket Mode was turned off in the app's settings. */
  disabled = false;

  constructor(appToken: string, apiUrl: string, dispatcher: SocketModeOptions["dispatcher"]) {
    super({
      appToken,
      dispatcher,
      logger: silent,
      // The SDK's own reconnection has no cap, and gives up on a network error with an unhandled rejection.
      autoReconnectEnabled: false,
      clientPingTimeout: SILENCE_MS,
      clientOptions: clientOptions(apiUrl),
    });
    const become = (up: boolean) => () => {
      if (this.up === up) return;
      this.up = up;
      this.emit("change");
    };
    this.on("connected", become(true)).on("disconnected", become(false));
  }

  async open(): Promise<void> {
    const timer = setTimeout(() => this.disconnect(), HELLO_MS);
    try {
      await this.start();
    } catch (error) {
      if (error && !(error instanceof SMConnectAbortedError)) throw error;
      throw new Error("the socket brought no greeting; a proxy must let WebSockets through");
    } finally {
      clearTimeout(timer);
    }
  }

  /** With its reconnection off, the SDK would close the socket at a routine refresh, before another is open. */
  protected override async onWebSocketMessage(
    ...packet: Parameters<SocketModeClient["onWebSocketMessage"]>
  ): Promise<void> {
    const reason = disconnectReason(packet[0]);
    if (reason === "link_disabled") this.disabled = true;
    if (reason !== "warning" && reason !== "refresh_requested") return super.onWebSocketMessage(...packet);
    this.expiring = true;
    this.emit("change");
  }
}
