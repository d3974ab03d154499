import { DataError } from './data-error.ts';

/** An archive or a compressed body whose content passes the size limit. */
export class UnpacksTooLarge extends DataError {}
