// Reads the blocks that packing.py writes: a Float64Array for each column, by name.

async function unpack(blocks) {
  const rows = sum(blocks.map((block) => block.rows));
  const columns = Object.fromEntries(
    blocks[0].columns.map(({ name }) => [name, new Float64Array(rows)]),
  );
  let first = 0;
  for (const block of blocks) {
    let planes = await inflate(block.planes);
    for (const { name, width, is_rising } of block.columns) {
      readColumn(columns[name].subarray(first, first + block.rows), planes, width, is_rising);
      planes = planes.subarray(width * block.rows);
    }
    first += block.rows;
  }
  return columns;
}

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// The lowest bit of a zigzag number is its sign: 0, 1, 2, 3 stand for 0, -1, 1, -2.
function readColumn(values, planes, width, isRising) {
  const rows = values.length;
  let previous = 0;
  for (let row = 0; row < rows && width; row++) {
    let high = 0;
    for (let plane = width - 1; plane > 0; plane--) high = high * 256 + planes[plane * rows + row];
    const size = high * 128 + (planes[row] >> 1);
    values[row] = previous + (planes[row] & 1 ? -size - 1 : size);
    if (isRising) previous = values[row];
  }
}
