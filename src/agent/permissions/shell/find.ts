import { orHere, type PathAccess, type Reader, touching } from "./options.ts";

const words = (list: string) => new Set(list.split(/\s+/));
const BARE = words(`( ) ! , -not -a -and -o -or -print -print0 -ls -prune -quit -empty -depth -xdev -mount -true -false
  -readable -writable -executable -nouser -nogroup -daystart`);
const WITH_TEXT = words(`-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -type -size
  -perm -user -group -uid -gid -links -inum -maxdepth -mindepth -mtime -mmin -atime -amin -ctime -cmin -newermt -printf`);
const WITH_PATH = words("-newer -anewer -cnewer -samefile");

export const find: Reader = (args) => {
  const first = args.findIndex(({ value }) => /^(-|[(!]$)/.test(value));
  const expression = first < 0 ? [] : args.slice(first);
  const accesses: PathAccess[] = touching(orHere(args.slice(0, args.length - expression.length)), "names");
  if (expression.some(({ globbed }) => globbed)) return undefined;
  for (let at = 0; at < expression.length; at++) {
    const word = expression[at]?.value ?? "";
    if (BARE.has(word)) continue;
    const operand = expression[++at];
    if (!operand || !(WITH_TEXT.has(word) || WITH_PATH.has(word))) return undefined;
    if (WITH_PATH.has(word)) accesses.push({ path: operand.value, shows: "name" });
  }
  return accesses;
};
