import { StartError } from '../../failure/start-error.ts';

export function damaged(file: string, reason: string): StartError {
  return new StartError(`The store is damaged: ${file} ${reason}. It was left as it is; restore it from a backup.`);
}

export function tooNew(file: string, format: number, known: number): StartError {
  return new StartError(
    `${file} is in format ${format}, from a newer API Bridge; this one reads format ${known}. ` +
      'Run the newer version, or restore a backup from before the upgrade.',
  );
}
