import type { Target } from "../../../base/place.ts";
import { useRemembered } from "../../../ui/remembered.ts";
import { newId } from "./api.ts";
import { hrefOf } from "./route.ts";
import { useVisit } from "./visit.ts";

/** What has been typed and attached in one place and not yet sent. */
export function useDraft(target: Target) {
  const key = `${useVisit().site.install} ${hrefOf(target)}`;
  // The id changes only with the draft, so sending again after an error, even after a reload, cannot double it.
  const [{ text, id, names }, setDraft] = useRemembered(`draft ${key}`, {
    text: "",
    id: newId(),
    names: [] as string[],
  });
  const [files, setFiles] = useRemembered<File[]>(`files ${key}`, [], "memory");

  function write(next: string, attached = files) {
    setFiles(() => attached);
    setDraft(() => ({ text: next, id: newId(), names: attached.map(({ name }) => name) }));
  }

  /** Empties the draft once it is sent, unless the visitor has come back and changed it meanwhile. */
  function sent() {
    setDraft((now) => {
      if (now.id !== id) return now;
      setFiles(() => []);
      return { text: "", id: newId(), names: [] };
    });
  }

  /** `lost` names the files that a reload dropped. */
  return { text, id, files, lost: files.length ? [] : names, write, sent };
}
