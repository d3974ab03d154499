import type { ReactNode } from 'react';

const RING = 'M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0';

const paths = {
  alert: 'M12 4 2.5 20h19zM12 10v4.5M12 17.4v.1',
  attach: 'M19.5 11.5 12 19a5 5 0 0 1-7-7l7.5-7.5a3.3 3.3 0 0 1 4.7 4.7L10 16.4a1.7 1.7 0 0 1-2.4-2.4L14 7.6',
  book: 'M12 6.5C10 5 7 4.5 3.5 5v13c3.5-.5 6.5 0 8.5 1.5 2-1.5 5-2 8.5-1.5V5C17 4.5 14 5 12 6.5v13',
  branch: 'M3 12h6c3 0 3-6 6-6h6M9 12c3 0 3 6 6 6h6M18 3l3 3-3 3M18 15l3 3-3 3',
  chart: 'M4 4v16h16M8.5 16v-4M13 16V8M17.5 16v-6',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  clock: `${RING}M12 7v5l3.5 2`,
  close: 'M6 6l12 12M18 6 6 18',
  code: 'M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  database: 'M5 6c0-4 14-4 14 0s-14 4-14 0v12c0 4 14 4 14 0V6M5 12c0 4 14 4 14 0',
  down: 'M6 9l6 6 6-6',
  download: 'M12 4v11M7 10l5 5 5-5M5 20h14',
  exit: 'M10 4H5v16h5M10 12h11M17 8l4 4-4 4',
  filter: 'M4 6h16M7 12h10M10 18h4',
  fit: 'M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5',
  flag: 'M5 21V4h14l-3 4.5 3 4.5H5',
  globe: `${RING}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  left: 'M15 6l-6 6 6 6',
  lock: 'M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3',
  loop: 'M4 12v-1a4 4 0 0 1 4-4h12M17 4l3 3-3 3M20 12v1a4 4 0 0 1-4 4H4M7 14l-3 3 3 3',
  minus: 'M5 12h14',
  moon: 'M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5',
  parallel: 'M3 12h18M7 12V6h14M7 12v6h14',
  pause: 'M8.5 5v14M15.5 5v14',
  pencil: 'M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5',
  people:
    'M5.5 8.5a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0M2.5 19.5c1-6 12-6 13 0M15.5 5.2a3.5 3.5 0 0 1 0 6.6M18 15.2c1.8.7 3.1 2.1 3.5 4.3',
  person: 'M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M4.5 20.5c1-7 14-7 15 0',
  play: 'M7 4.5v15l12-7.5z',
  plug: 'M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4',
  plus: 'M12 5v14M5 12h14',
  redo: 'M20 9H9.5a5 5 0 0 0 0 10H14M16 5l4 4-4 4',
  reply: 'M20 5v5a4 4 0 0 1-4 4H4M9 9l-5 5 5 5',
  request: 'M13 3 5 13.5h6L10.5 21 19 10.5h-6z',
  right: 'M9 6l6 6-6 6',
  search: 'M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5 20 20',
  send: 'M21 3 3 10l7.5 3.5L14 21zM21 3 10.5 13.5',
  sequence: 'M5 6l6 6-6 6M13 6l6 6-6 6',
  sun: 'M8 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4',
  swap: 'M4 8h16M16 4l4 4-4 4M20 16H4M8 12l-4 4 4 4',
  table: 'M4 5h16v14H4zM4 10h16M10 5v14',
  terminal: 'M5 7l5 5-5 5M13 17h6',
  trash: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  undo: 'M4 9h10.5a5 5 0 0 1 0 10H10M8 5 4 9l4 4',
  waterfall: 'M4 5h7M8 9.7h9M8 14.3h6M15 19h5',
  workflow: 'M3 9.5h5v5H3zM16 4h5v5h-5zM16 15h5v5h-5zM8 12h4M16 6.5h-4v11h4',
} as const;

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
