const MOST_FOUND = 5;

/** The few tools or skills that best fit some keywords. Their names must differ. */
export async function search<Item extends { name: string; description: string }>(
  items: Item[],
  query: string,
): Promise<Item[]> {
  const { default: MiniSearch } = await import("minisearch");
  const index = new MiniSearch<Item>({ idField: "name", fields: ["name", "description"] });
  await index.addAllAsync(items, { chunkSize: 100 });
  const hits = index.search(query.slice(0, 200), { prefix: true, fuzzy: 0.2, boost: { name: 3 } }).slice(0, MOST_FOUND);
  return hits.flatMap((hit) => items.filter((item) => item.name === hit.id));
}
