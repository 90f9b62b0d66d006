import type { ComponentChildren } from "preact";
import { useReading } from "../../ui/events.ts";
import { type Query, withQuery } from "./api.ts";

const BASE = "/console";

function go(href: string, how: "pushState" | "replaceState"): void {
  history[how](null, "", href);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** The address holds the page and its filters, so that reload, back and a shared link work. */
export function useRoute() {
  const url = new URL(useReading(window, "popstate", () => location.href));
  const [page = "", id] = url.pathname.slice(BASE.length + 1).split("/");
  return { page, id, query: Object.fromEntries(url.searchParams) as Partial<Record<string, string>> };
}

export const setFilters = (changes: Query) =>
  go(
    withQuery(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes }),
    "replaceState",
  );

export const clearFilters = () => go(location.pathname, "replaceState");

interface Props {
  /** Below /console. */
  to: string;
  class?: string;
  current?: boolean;
  children: ComponentChildren;
}

export function Link({ to, current, ...rest }: Props) {
  function follow(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(BASE + to, "pushState");
  }
  return <a {...rest} href={BASE + to} aria-current={current ? "page" : undefined} onClick={follow} />;
}

export const runPath = (id: string) => `/runs/${encodeURIComponent(id)}`;
