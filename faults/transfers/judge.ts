/** `made`, `undone` (or never begun), or what else the books show. */
export function byTheBooks(bank, { name, amount }) {
  const { debited, credited } = bank.balances(name);
  if (debited === credited && [0, amount].includes(debited)) return debited === 0 ? 'undone' : 'made';
  return `${debited / amount} debited and ${credited / amount} credited`;
}

/** Every way in which what the bridge says of a transfer differs from the bank's books. */
export function untruths(bank, transfer, run, letters) {
  const { name, amount, way, reply } = transfer;
  const books = byTheBooks(bank, transfer);
  const { debited, credited } = bank.balances(name);
  const { state, attention, written = [], uncertain = [] } = run;
  const isTrue = (step, balance, ...doubts) =>
    [step, ...doubts].some((each) => uncertain.includes(each))
      ? [0, amount].includes(balance)
      : balance === (written.includes(step) ? amount : 0);
  const isMessage = way.startsWith('message');
  const wasTold = (status) => (status === 200 ? books === 'made' : attention || books === 'undone');
  const claims = {
    'its state': attention || books === (state === 'completed' ? 'made' : 'undone'),
    'its written and uncertain steps': !attention || (isTrue('debit', debited, 'refund') && isTrue('credit', credited)),
    'its mark': !attention || uncertain.length > 0 || books !== 'undone',
    "its caller's reply": isMessage || (reply !== undefined && (reply.status === 202 || wasTold(reply.status))),
    'its dead letter': !isMessage || letters.has(name) === (state !== 'completed'),
  };
  return Object.keys(claims)
    .filter((claim) => !claims[claim])
    .map((claim) => `${name} (${way}) is ${books}, against ${claim}: ${JSON.stringify(run)} ${reply?.text}`);
}

/** What a person on call does next about a run that needs attention, having looked at the books. */
export function remedyFor(bank, run, transfer) {
  // Only an unclear redelivery belongs to no transfer, and no two messages here are equal.
  if (!transfer) return ['dismiss', { note: 'A redelivery.' }];
  const [step] = run.uncertain ?? [];
  if (step === undefined) return ['cancel', {}];
  const { debited, credited } = bank.balances(transfer.name);
  const isRefund = step === 'refund' || run.compensations?.some(({ state }) => state === 'uncertain');
  const happened = isRefund ? debited === 0 : (step === 'debit' ? debited : credited) > 0;
  return ['settle', { step, happened, ...(happened && { output: {} }) }];
}
