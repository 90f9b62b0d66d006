import { LEASE_MS } from "./lease.ts";

/** A waiter that has not asked again for this long loses its place in line. */
export const PLACE_MS = 2000;

/** The keys of one limit, in the order that every script takes them. All of them expire by themselves. */
export const keysOf = (key: string): string[] =>
  ["held", "grants", "paused", "line", "places"].map((part) => `threadhand:limit:${part}:${key}`);

// Time is the server's, so the clocks of the machines need not agree.
const PRELUDE = `
local held, grants, paused, line, places = unpack(KEYS)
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
redis.call("ZREMRANGEBYSCORE", held, "-inf", now)
`;

/** Takes token, concurrent, perMinute (each "" for none) and "wait" or "try". Gives 0, or the ms until it may work. */
export const TAKE = `${PRELUDE}
local concurrent, perMinute = tonumber(ARGV[2]), tonumber(ARGV[3])
-- The answer to an earlier try was lost.
if redis.call("ZSCORE", held, token) then
  keep(held, now + ${LEASE_MS}, token, ${LEASE_MS})
  return 0
end
for _, gone in ipairs(redis.call("ZRANGEBYSCORE", places, "-inf", now)) do leave(gone) end
redis.call("ZREMRANGEBYSCORE", grants, "-inf", now - 60000)

local wait = math.max(0, redis.call("PTTL", paused))
local first = redis.call("ZRANGE", line, 0, 0)[1]
if (first and first ~= token) or (concurrent and redis.call("ZCARD", held) >= concurrent) then wait = ${PLACE_MS} end
if perMinute then
  local oldest = redis.call("ZREVRANGE", grants, perMinute - 1, perMinute - 1, "WITHSCORES")[2]
  if oldest then wait = math.max(wait, oldest + 60000 - now) end
end

if wait == 0 then
  leave(token)
  if concurrent then keep(held, now + ${LEASE_MS}, token, ${LEASE_MS}) end
  if perMinute then keep(grants, now, token, 60000) end
elseif ARGV[4] == "wait" then
  keep(line, redis.call("ZSCORE", line, token) or time[1] .. string.format("%06d", time[2]), token, ${PLACE_MS})
  keep(places, now + ${PLACE_MS}, token, ${PLACE_MS})
end
return wait`;

/** Takes a token. Gives 0 if its lease has lapsed. */
export const RENEW = `${PRELUDE}
if not redis.call("ZSCORE", held, token) then return 0 end
keep(held, now + ${LEASE_MS}, token, ${LEASE_MS})
return 1`;

/** Takes a token, and gives up its permit or its place. */
export const RELEASE = `${PRELUDE}
leave(token)
return redis.call("ZREM", held, token)`;

/** Takes a number of ms. A longer pause is never shortened. */
export const PAUSE = `
if redis.call("PTTL", KEYS[3]) < tonumber(ARGV[1]) then redis.call("SET", KEYS[3], 1, "PX", ARGV[1]) end
return 0`;
