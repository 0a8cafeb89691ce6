const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
};

/** A numeric numpy array, as it arrives. NaN stays NaN. */
export type Numbers = InstanceType<(typeof ARRAYS)[keyof typeof ARRAYS]>;

interface Packed {
  $dtype: keyof typeof ARRAYS;
  shape: number[];
  data: DataView;
}

function nest(flat: Numbers, shape: number[]): unknown {
  if (shape.length < 2) return flat;
  const step = flat.length / shape[0];
  return Array.from({ length: shape[0] }, (_, row) =>
    nest(flat.subarray(row * step, (row + 1) * step), shape.slice(1)),
  );
}

/** Undo `rashowidgets.widgets.views.codec.encode`. A matrix becomes an array of its rows. */
export function decode(value: unknown): unknown {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(decode);
  if ("$dtype" in value && "data" in value && ArrayBuffer.isView(value.data)) {
    const { $dtype, shape, data } = value as Packed;
    // Copied, because a message's buffers need not be aligned.
    const bytes = data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength);
    return nest(new ARRAYS[$dtype](bytes as ArrayBuffer), shape);
  }
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decode(item)]));
}
