/** A map that forgets its longest-unwritten entry when full, so that memory stays flat. */
export class LruMap<Value> extends Map<string, Value> {
  constructor(private readonly capacity: number) {
    super();
  }

  override set(key: string, value: Value): this {
    this.delete(key);
    if (this.size >= this.capacity) this.delete(this.keys().next().value ?? "");
    return super.set(key, value);
  }
}
