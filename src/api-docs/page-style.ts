export const PAGE_STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f7f9, #0e1016);
  --surface: light-dark(#fff, #171a22);
  --sunken: light-dark(#f1f2f6, #1f232e);
  --line: light-dark(#e3e5ec, #292e3b);
  --muted: light-dark(#626a7f, #98a0b5);
  --accent: light-dark(#5046e5, #9c98ff);
  --warning: light-dark(#9a5b00, #f2b553);
  font: 14px/1.55 system-ui, sans-serif;
}
* { box-sizing: border-box; }
body { margin: 0; display: flex; color: light-dark(#191c26, #e7e9f0); background: var(--page); }
a { color: var(--accent); }
code, pre, .method { font-family: ui-monospace, Menlo, Consolas, monospace; font-size: .92em; }
nav { position: sticky; top: 0; flex: 0 0 18rem; height: 100vh; padding: 1.5rem 1rem; overflow: auto;
  background: var(--surface); border-right: 1px solid var(--line); }
nav strong { display: block; margin: 0 .5rem 1rem; font-size: 1.15rem; }
nav a { display: block; padding: .3rem .5rem; border-radius: 6px; color: inherit; text-decoration: none;
  overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
nav a:hover { background: var(--sunken); }
nav .method { display: inline-block; min-width: 3.4rem; }
main { flex: 1; min-width: 0; max-width: 62rem; padding: 1rem 2.5rem 4rem; overflow-wrap: anywhere; }
section { margin-top: 1.5rem; padding: .5rem 1.5rem; scroll-margin-top: 1rem;
  background: var(--surface); border: 1px solid var(--line); border-radius: 10px; }
section:target { border-color: var(--accent); }
h2 small { margin-left: .5rem; color: var(--muted); font-size: .85rem; font-weight: 400; }
h3 { margin: 1.4rem 0 .4rem; color: var(--muted); font-size: .8rem; letter-spacing: .05em; text-transform: uppercase; }
h3 + * { margin-top: 0; }
pre, .address { padding: .7rem 1rem; overflow-x: auto; background: var(--sunken); border-radius: 7px; }
.description { white-space: pre-line; }
.method { color: var(--warning); font-weight: 700; }
.get { color: light-dark(#1763c9, #72b2ff); }
.post { color: light-dark(#0b7a4b, #4cd297); }
.delete { color: light-dark(#c62a3c, #ff8591); }
.scrolls { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; overflow-wrap: normal; }
th, td { padding: .45rem 1rem .45rem 0; text-align: left; vertical-align: baseline; border-bottom: 1px solid var(--line); }
th, summary, .rule { color: var(--muted); font-weight: 400; }
.rule { margin-right: .6rem; }
.required { color: var(--warning); font-size: .8em; }
summary { margin-top: .6rem; cursor: pointer; }
@media (max-width: 50rem) {
  body { display: block; }
  nav { position: static; height: auto; max-height: 40vh; }
  main { padding: 1rem; }
}
`;
