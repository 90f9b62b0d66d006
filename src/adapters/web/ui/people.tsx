import { Initials, Logo } from "../../../ui/sidebar.tsx";
import { BOT, IDENTITIES } from "../protocol.ts";

export const nameOf = (id: string): string => [BOT, ...IDENTITIES].find((known) => known.id === id)?.name ?? id;

export const Avatar = ({ id }: { id: string }) => (id === BOT.id ? <Logo /> : <Initials id={id} name={nameOf(id)} />);
