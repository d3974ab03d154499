import { type ReactNode, useState } from 'react';
import { isJsonObject, type Json } from '../../../src/data/json.ts';
import type { ReportedWrite, WriteReport } from '../../../src/runs/write-report.ts';
import type { RunView } from '../../../src/service/service.ts';
import { runsApi } from '../api/operations.ts';
import { JsonField, typedJson } from '../components/fields.tsx';
import { FormDialog } from '../components/form-dialog.tsx';
import { clockTime, named } from '../components/format.tsx';
import { Icon } from '../components/icon.tsx';
import { toast } from '../components/toast.tsx';
import { announceRunChange } from './attention.ts';
import { CallList, CallTarget, owedCalls } from './calls.tsx';
import { writeName } from './wording.ts';

interface Props {
  run: RunView;
  report: WriteReport;
  write: ReportedWrite;
  onClose(): void;
}

const OUTPUT = "The upstream's answer";
const ANSWERS = [
  { happened: true, title: 'It happened', hint: 'The upstream has it.', icon: 'check', tone: 'good' },
  { happened: false, title: 'It did not happen', hint: 'The upstream has no trace of it.', icon: 'close', tone: 'bad' },
] as const;

/** A run that missed a field would fail, and undo what came before a write that did happen. */
function typedOutput(text: string, fields: string[]): Json {
  const output = typedJson(text, OUTPUT);
  const missing = fields.filter((field) => !isJsonObject(output) || !Object.hasOwn(output, field));
  if (missing.length > 0) throw new Error(`${OUTPUT} lacks ${named(missing)}, which the workflow reads.`);
  return output;
}

export function SettleDialog({ run, report, write, onClose }: Props): ReactNode {
  const { step, pass, sentAt, outputFields } = write;
  const isOpenQuestion = write.state === 'uncertain';
  const [happened, setHappened] = useState(isOpenQuestion ? undefined : true);
  const [output, setOutput] = useState('');
  const needsOutput = happened && outputFields !== undefined;

  const settle = async (): Promise<void> => {
    const given = needsOutput ? typedOutput(output, outputFields) : undefined;
    await runsApi.settle(run.id, { step, pass, happened: happened === true, output: given });
    toast(`Settled ${writeName(write)}`);
    announceRunChange();
  };

  return (
    <FormDialog
      title={isOpenQuestion ? `Did "${writeName(write)}" take effect?` : `Did you make "${writeName(write)}" by hand?`}
      action="Settle"
      isReady={happened !== undefined}
      onSubmit={settle}
      onClose={onClose}
    >
      <div className="text-block">
        <CallTarget call={write} />
        {sentAt !== undefined && <span className="hint">Sent at {clockTime(sentAt)}</span>}
      </div>
      {isOpenQuestion && (
        <fieldset className="choices" aria-label="What the upstream's records show">
          {ANSWERS.map((answer) => (
            <label key={answer.title} className="choice">
              <input
                type="radio"
                name="happened"
                checked={happened === answer.happened}
                onChange={() => setHappened(answer.happened)}
              />
              <span className="tile" data-tone={answer.tone}>
                <Icon name={answer.icon} />
              </span>
              <strong>{answer.title}</strong>
              <span className="hint">{answer.hint}</span>
            </label>
          ))}
        </fieldset>
      )}
      {needsOutput && (
        <JsonField
          label={OUTPUT}
          hint={`The step's output, as JSON. The workflow reads ${outputFields.length > 0 ? `at least its ${named(outputFields)}` : 'it'}.`}
          placeholder={`{ ${outputFields.map((field) => `"${field}": …`).join(', ')} }`}
          required
          rows={3}
          value={output}
          onChange={setOutput}
        />
      )}
      {happened !== undefined && <Consequence run={run} report={report} write={write} happened={happened} />}
    </FormDialog>
  );
}

function Consequence({ run, report, write, happened }: Omit<Props, 'onClose'> & { happened: boolean }): ReactNode {
  if (!report.hasJournal)
    return <p>Your answer is recorded, and nothing is sent: the run has no journal to go on by.</p>;
  const others = report.writes.filter((each) => each !== write && each.state === 'uncertain');
  const owed = owedCalls(report).filter(({ step }) => step !== write.step);
  const isUndoing = write.undoes !== undefined || run.state === 'cancelled';
  const own = write.compensation && happened ? [write.compensation] : [];
  const goesOn = happened && !isUndoing;
  return (
    <>
      <p>
        {others.length > 0 && `If ${named(others.map(writeName))} must be settled too, the run waits for that. `}
        {isUndoing && 'The run goes on undoing its writes.'}
        {goesOn && `The run goes on from "${write.step}", which is not sent again.`}
        {!happened &&
          !isUndoing &&
          `"${write.step}" fails. Unless the workflow catches that, the run fails and is undone.`}
        {(goesOn ? report.ahead : [...own, ...owed]).length === 0 &&
          (goesOn ? ' No other write follows.' : ' No compensation is owed.')}
      </p>
      <CallList heading="Sends, if it gets to them" calls={goesOn ? report.ahead : []} />
      <CallList heading={goesOn ? 'Sends only if it still fails' : 'Sends'} calls={[...own, ...owed]} />
    </>
  );
}
