// Package parquetio reads and writes Parquet files as Arrow batches, in bounded memory.
//
// arrow-go supplies the footer, the schema, the codecs and the rarer encodings.
// This package adds what media needs and arrow-go lacks: levels kept as runs,
// so that a tensor costs a copy rather than work for each element; pages larger
// than memory; and page checksums. It also codes the pages of numbers and text
// itself, for speed. It knows nothing of stores or pipelines.
package parquetio
