// Strings in records, and printing.
W_FN u64 w_text_words(i64 length) { return 1 + ((u64)length + 7) / 8; }

// Cuts the text, between runes, if that leaves a word for each of the later arguments.
W_CALL void w_put_text(w_payload& p, ptr text, i64 length, i64 later) {
  i64 whole = length, most = 8 * w_max((i64)p.room - p.used - 1 - later, 0ll);
  if (length > most) {
    length = most;
    while (length > w_max(most - 3, 0ll) && (text[length] & 0xc0) == 0x80) length--;
  }
  w_put(p, length < whole ? 1ull << 63 | (u64)(whole - length) << 8 | length : length);
  for (i64 i = 0; i < length; i += 8) {
    u64 word = 0;
    for (i64 j = 0; j < 8 && i + j < length; j++) word |= (u64)(u8)text[i + j] << 8 * j;
    w_put(p, word);
  }
}

// Starts a printed record. If the buffer is full, the payload has no room.
W_FN w_payload w_print(const w_launch& l, u32 site, u64 words) {
  u64 at = atomicAdd(&l.output->used, 1 + words);
  if (at + 1 + words > l.output->capacity) return {nullptr, 0, 0};
  u64* record = (u64*)(l.output + 1) + at;
  record[0] = words << 32 | (site + 1);
  return {record + 1, 0, (u32)words};
}
