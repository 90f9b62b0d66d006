import { bareId } from "../../../base/place.ts";
import { BOT, IDENTITIES } from "../protocol.ts";
import logo from "./logo.svg";

export const nameOf = (id: string): string => [BOT, ...IDENTITIES].find((known) => known.id === id)?.name ?? id;

export function Avatar({ id }: { id: string }) {
  if (id === BOT.id) return <img class="avatar" src={logo} alt="" />;
  const initials = nameOf(id).replace(/(\S)\S*\s*/g, "$1");
  return (
    <span class="avatar" data-person={bareId(id)} aria-hidden="true">
      {initials.toUpperCase()}
    </span>
  );
}
