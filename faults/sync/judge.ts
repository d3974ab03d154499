/** The changes in a tenant's account at the sink, in the order of their booking. */
export const arrivedFor = (sink, tenant) =>
  sink.books.filter(({ account }) => account === tenant).flatMap(({ changes = [] }) => changes);

/** Everything in the books that belongs to another tenant than the one in whose account it is. */
export function leaksIn(sink, runs) {
  return sink.books.flatMap(({ account, run, changes = [], given = {} }) =>
    [['run', runs.get(run)?.tenant], ...changes.map(({ tenant }) => ['change', tenant]), ...Object.entries(given)]
      .filter(([, value]) => String(value).split(/[-:]/)[0] !== account)
      .map(([what, value]) => `The ${what} "${value}" reached ${account}, in run ${run}.`),
  );
}

/** The ticks for which one tenant has more than one receipt. */
export function doubledTicks(sink) {
  const ticks = sink.books.filter(({ path }) => path === '/receipts').map(({ account, tick }) => `${account} ${tick}`);
  return ticks.filter((tick, at) => ticks.indexOf(tick) !== at);
}
