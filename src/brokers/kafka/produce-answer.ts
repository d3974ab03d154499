/**
 * The errors that a leader gives before it appends anything, by code; see `handleProduceRequest` and `appendToLocalLog`
 * in Kafka's source. NOT_LEADER_OR_FOLLOWER, REQUEST_TIMED_OUT, KAFKA_STORAGE_ERROR and
 * NOT_ENOUGH_REPLICAS_AFTER_APPEND are absent because they can also end the wait for replicas, after the append.
 */
const REFUSALS = new Map([
  [2, 'CORRUPT_MESSAGE'],
  // After an append, this comes only if the topic has been deleted, and the message with it.
  [3, 'UNKNOWN_TOPIC_OR_PARTITION'],
  [10, 'MESSAGE_TOO_LARGE'],
  [17, 'INVALID_TOPIC_EXCEPTION'],
  [18, 'RECORD_LIST_TOO_LARGE'],
  [19, 'NOT_ENOUGH_REPLICAS'],
  [21, 'INVALID_REQUIRED_ACKS'],
  [29, 'TOPIC_AUTHORIZATION_FAILED'],
  [31, 'CLUSTER_AUTHORIZATION_FAILED'],
  [32, 'INVALID_TIMESTAMP'],
  [43, 'UNSUPPORTED_FOR_MESSAGE_FORMAT'],
  [76, 'UNSUPPORTED_COMPRESSION_TYPE'],
  [87, 'INVALID_RECORD'],
]);

/** After the answer's size, its correlation id and the number of topics. */
const TOPIC_NAME_OFFSET = 12;

/**
 * The error's name, if the answer to a produce request for one partition shows that nothing was appended.
 * The fields up to the error code are the same in versions 0 to 8; kafkajs speaks up to 7.
 */
export function refusalIn(answer: Buffer): string | undefined {
  if (answer.length < TOPIC_NAME_OFFSET + 2) return undefined;
  // The name's length and the name, the number of partitions, and the partition's index.
  const codeOffset = TOPIC_NAME_OFFSET + 2 + answer.readUInt16BE(TOPIC_NAME_OFFSET) + 4 + 4;
  return answer.length < codeOffset + 2 ? undefined : REFUSALS.get(answer.readInt16BE(codeOffset));
}
