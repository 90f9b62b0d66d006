const RING = "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0";

const PATHS = {
  attach: "m20 11-8 8a5 5 0 0 1-7-7l8-8a3.4 3.4 0 0 1 5 5l-8 8a1.6 1.6 0 0 1-2.5-2.5L15 7",
  back: "m15 5-7 7 7 7",
  barred: `${RING}M6 18 18 6`,
  check: "m5 12.5 4.5 4.5L19 7",
  close: "M6 6l12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  down: "M12 5v14m-6-6 6 6 6-6",
  eye: "M2 12s4-7 10-7 10 7 10 7-4 7-10 7S2 12 2 12m13 0a3 3 0 1 1-6 0 3 3 0 0 1 6 0",
  file: "M6 3h8l5 5v13H6zm8 0v5h5",
  next: "m9 5 7 7-7 7",
  question: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.6 2.2c-.7.4-1.1 1-1.1 1.8m0 3v.1`,
  ring: RING,
  pause: "M9 6v12m6-12v12",
  spinner: "M21 12a9 9 0 1 1-9-9",
  stop: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3z",
  theme: `${RING}M12 3v18m2-17v16m2-15v14m2-13v12m1.5-10v8`,
  thread: "M4 5h16v11H10l-4 4v-4H4z",
  up: "M12 19V5m-6 6 6-6 6 6",
  warning: "M12 4 2.5 20h19zm0 6v4m0 3v.1",
};
export type IconName = keyof typeof PATHS;

/** Drawn rather than typed, so that it looks the same whatever fonts a machine has. */
export const Icon = ({ name }: { name: IconName }) => (
  <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
