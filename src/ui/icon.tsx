const RING = "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0";

const MICROPHONE = "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zm-3.5 5a6.5 6.5 0 0 0 13 0M12 17.5V21";

const PATHS = {
  attach: "m20 11-8 8a5 5 0 0 1-7-7l8-8a3.4 3.4 0 0 1 5 5l-8 8a1.6 1.6 0 0 1-2.5-2.5L15 7",
  back: "m15 5-7 7 7 7",
  barred: `${RING}M6 18 18 6`,
  chart: "M5 20v-8m7 8V4m7 16V9",
  check: "m5 12.5 4.5 4.5L19 7",
  clock: `${RING}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6 6 18",
  coin: `${RING}M14.5 9.5c-.4-1-1.3-1.5-2.5-1.5-3.3 0-3.3 3.5 0 4s3.3 4 0 4c-1.2 0-2.1-.5-2.5-1.5M12 6.5v11`,
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  down: "M12 5v14m-6-6 6 6 6-6",
  eye: "M2 12s4-7 10-7 10 7 10 7-4 7-10 7S2 12 2 12m13 0a3 3 0 1 1-6 0 3 3 0 0 1 6 0",
  file: "M6 3h8l5 5v13H6zm8 0v5h5",
  headphones: "M4 14v-2a8 8 0 0 1 16 0v2M4 14h4v6H4zm12 0h4v6h-4z",
  leave: "M10 4H5v16h5m5-12 4 4-4 4m4-4H9",
  list: "M9 6h11M9 12h11M9 18h11M4 6h.1M4 12h.1M4 18h.1",
  microphone: MICROPHONE,
  muted: `${MICROPHONE}M4 4l16 16`,
  next: "m9 5 7 7-7 7",
  question: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.6 2.2c-.7.4-1.1 1-1.1 1.8m0 3v.1`,
  ring: RING,
  pause: "M9 6v12m6-12v12",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5 20 20",
  shield: "M12 3 4.5 6v6c0 4.5 3 7.5 7.5 9 4.5-1.5 7.5-4.5 7.5-9V6zm-3 9 2.2 2.2L15.2 10",
  snow: "M12 3v18M4.2 7.5l15.6 9m0-9-15.6 9M9.5 4.5 12 6.5l2.5-2m-5 15 2.5-2 2.5 2",
  speaker: "M4 9.5h3.5L12 5.5v13l-4.5-4H4zm11.5-.5a4 4 0 0 1 0 6M18 6a8 8 0 0 1 0 12",
  spinner: "M21 12a9 9 0 1 1-9-9",
  stop: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3z",
  theme: `${RING}M12 3v18m2-17v16m2-15v14m2-13v12m1.5-10v8`,
  thread: "M4 5h16v11H10l-4 4v-4H4z",
  thumb: "M8 11v9H4v-9zl4-7c2 0 2.7 1.5 2.3 3l-.8 3H19c1 0 1.7 1 1.5 2l-1.5 6.5c-.2.9-1 1.5-2 1.5H8",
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
