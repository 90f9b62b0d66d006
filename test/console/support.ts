import type { Page } from "playwright-core";
import { cookieJar, startProvider } from "../support/oidc.ts";
import type { Platform } from "../support/platform.ts";
import { story } from "../support/story.ts";

export const WRITE = { name: "write_file", args: { path: "a.md", content: "hi\n" } };

/** Each of the platform's people signs in under their own name. */
export const peopleOf = ({ users }: Platform) =>
  Object.fromEntries(Object.entries(users).map(([name, id]) => [`${name}@example.com`, id]));

/** A story whose people can sign in to the console. `origins` are further addresses that the provider knows it by. */
export async function withConsole(
  platform: Parameters<typeof story>[0],
  options: Parameters<typeof story>[1] = {},
  ...origins: string[]
) {
  const world = await story(platform, { ...options, start: false });
  const { bot, chat } = world;
  const provider = await startProvider(bot.url, ...origins);
  bot.configure({ api: { signIn: provider.signIn, people: peopleOf(chat) } });
  if (options.start !== false) await bot.start();
  const url = `${bot.url}/console`;
  async function signedIn(login: string) {
    const jar = cookieJar();
    await jar.signIn(url, login);
    return jar;
  }
  return { ...world, provider, url, signedIn };
}

/** Fills in the provider's pages, to which the console has sent the browser. */
export async function signInAt(page: Page, login: string): Promise<void> {
  await page.locator("[name=login]").fill(login);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByRole("navigation", { name: "Pages" }).waitFor();
}
