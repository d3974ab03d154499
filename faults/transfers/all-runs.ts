/** By id. */
export async function allRuns(bridge) {
  const runs = new Map();
  for (let query = ''; query !== undefined; ) {
    const { json } = await bridge.api('GET', `/api/runs${query}`);
    for (const run of json.runs) runs.set(run.id, run);
    query = json.next ? `?cursor=${json.next}` : undefined;
  }
  return runs;
}
