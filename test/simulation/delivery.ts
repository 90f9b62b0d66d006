import { type Setting, World } from "./world.ts";

/** Runs `play` against a started bot, on the simulation's clock. */
export function inWorld(setting: Omit<Setting, "seed">, play: (world: World) => Promise<void>): Promise<void> {
  const world = new World({ seed: 1, ...setting });
  return world.clock.install(async () => {
    world.start();
    await world.clock.advance(300);
    await play(world);
  });
}
