import { z } from "zod";
import { SetupError } from "../../base/errors.ts";
import type { Api } from "./api.ts";
import { badToken, intentOff } from "./errors.ts";
import { ApplicationFlags, Routes } from "./sdk.ts";
import { Application } from "./wire.ts";

const CONTENT_INTENT = ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited;
/** Logins that are left unused, for those that discord.js makes by itself. */
const SPARE_LOGINS = 10;

const LoginInfo = z.object({ session_start_limit: z.object({ remaining: z.number(), reset_after: z.number() }) });

export const lacksIntent = ({ flags }: Application): boolean => flags !== undefined && !(flags & CONTENT_INTENT);

/**
 * Discord resets the token of a bot that uses up its 1,000 logins of a day, as one that is restarted again and again
 * would. So this throws if a login is sure to fail, or is among the last. If Discord does not answer, the login goes ahead.
 */
export async function checkLogin(api: Api): Promise<void> {
  const [application, gateway] = await Promise.all([
    api.read(Application, "GET", Routes.currentApplication()).catch(() => undefined),
    api.read(LoginInfo, "GET", Routes.gatewayBot()).catch(() => undefined),
  ]);
  if (api.revoked) throw badToken();
  if (application && lacksIntent(application)) throw intentOff();
  if (!gateway || gateway.session_start_limit.remaining > SPARE_LOGINS) return;
  const renewal = new Date(Date.now() + gateway.session_start_limit.reset_after).toISOString();
  throw new SetupError(
    "This bot has nearly used up the day's Discord logins, and Discord resets its token if it does.",
    `Find what keeps restarting it, and start it again after ${renewal}.`,
  );
}
