import { LOCK_MEMORY_MS } from "../timing.ts";
import { LEASE_MS } from "./lease.ts";

/** A waiter that has not asked again for this long loses its place in line. */
export const PLACE_MS = 2000;

/** What `TAKE` gives for a lock that its last holder never released. */
export const TOOK_OVER = -1;

/** Who last took a lock, as its holder sees it. "unknown" is the answer of a Redis that has lost its data. */
export const LAST_HOLDER = { other: 0, self: 1, unknown: 2 };

/** The keys of one limit, in the order that every script takes them. All expire. "grants" is `issued` in the scripts. */
export const keysOf = (key: string): string[] =>
  ["held", "grants", "paused", "line", "places", "last"].map((part) => `threadhand:limit:${part}:${key}`);

// Time is the server's, so the clocks of the machines need not agree.
const PRELUDE = `
local held, issued, paused, line, places, last = unpack(KEYS)
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local token = ARGV[1]
local function keep(key, score, member, ms)
  redis.call("ZADD", key, score, member)
  redis.call("PEXPIRE", key, ms)
end
local function leave(member)
  redis.call("ZREM", line, member)
  redis.call("ZREM", places, member)
end
local function noteHolder(answer)
  redis.call("HSET", last, "token", token, "answer", answer, "open", 1)
  redis.call("PEXPIRE", last, ${LOCK_MEMORY_MS})
end
local function lastHolder()
  local noted = redis.call("HGET", last, "token")
  if not noted then return ${LAST_HOLDER.unknown} end
  return noted == token and ${LAST_HOLDER.self} or ${LAST_HOLDER.other}
end
redis.call("ZREMRANGEBYSCORE", held, "-inf", now)
`;

/**
 * Takes token, concurrent, perMinute, graceMs (each "" for none) and "wait" or "try". Gives 0 or `TOOK_OVER` with the
 * permit, or else the ms to wait before trying again.
 */
export const TAKE = `${PRELUDE}
local concurrent, perMinute, grace = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local lease = grace or ${LEASE_MS}
-- The answer to an earlier try was lost.
if redis.call("ZSCORE", held, token) then
  keep(held, now + lease, token, lease)
  return tonumber(redis.call("HGET", last, "answer")) or 0
end
for _, gone in ipairs(redis.call("ZRANGEBYSCORE", places, "-inf", now)) do leave(gone) end
redis.call("ZREMRANGEBYSCORE", issued, "-inf", now - 60000)

local wait = math.max(0, redis.call("PTTL", paused))
local first = redis.call("ZRANGE", line, 0, 0)[1]
if (first and first ~= token) or (concurrent and redis.call("ZCARD", held) >= concurrent) then wait = ${PLACE_MS} end
if perMinute then
  local oldest = redis.call("ZREVRANGE", issued, perMinute - 1, perMinute - 1, "WITHSCORES")[2]
  if oldest then wait = math.max(wait, oldest + 60000 - now) end
end

if wait == 0 then
  leave(token)
  if concurrent then keep(held, now + lease, token, lease) end
  if perMinute then keep(issued, now, token, 60000) end
  if grace then
    if redis.call("HGET", last, "open") then wait = ${TOOK_OVER} end
    noteHolder(wait)
  end
elseif ARGV[5] == "wait" then
  keep(line, redis.call("ZSCORE", line, token) or time[1] .. string.format("%06d", time[2]), token, ${PLACE_MS})
  keep(places, now + ${PLACE_MS}, token, ${PLACE_MS})
end
return wait`;

/** Takes a token. Gives 0 if its lease has lapsed. */
export const RENEW = `${PRELUDE}
if not redis.call("ZSCORE", held, token) then return 0 end
keep(held, now + ${LEASE_MS}, token, ${LEASE_MS})
return 1`;

/** Takes a token and graceMs, and gives `LAST_HOLDER`. It renews even if another took the lock, to keep a third out. */
export const RENEW_LOCK = `${PRELUDE}
local holder = lastHolder()
if holder ~= ${LAST_HOLDER.other} then noteHolder(0) end
keep(held, now + ARGV[2], token, ARGV[2])
return holder`;

/** Takes a token, and gives up its permit or its place. Gives `LAST_HOLDER`. */
export const RELEASE = `${PRELUDE}
leave(token)
redis.call("ZREM", held, token)
local holder = lastHolder()
if holder == ${LAST_HOLDER.self} then redis.call("HDEL", last, "open") end
return holder`;

/** Takes a number of ms. A longer pause is never shortened. */
export const PAUSE = `
if redis.call("PTTL", KEYS[3]) < tonumber(ARGV[1]) then redis.call("SET", KEYS[3], 1, "PX", ARGV[1]) end
return 0`;
