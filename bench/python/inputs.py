"""Makes a benchmark input unless it is cached, and prints its folder and a description.

Usage: inputs.py CACHE NAME SIZE
"""

import os
import shutil
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

import duckdb
import seeds
from seeds import CLIPS, PHOTOS, SPEECH, derived, only, originals

# Raise this when a recipe changes.
VERSION = 2
FILES_IN_A_TABLE = 8
H264 = "-an -c:v libx264 -preset fast -pix_fmt yuv420p"


def note(home: Path, stars: int) -> Path:
    path = home / f"note-{stars}.json"
    path.write_text(f'{{"stars": {stars}, "caption": "a person rides a bicycle", "tags": ["street", "day"]}}')
    return path


# Inputs of SIZE files: the seeds, over and over.
FILES: dict[str, Callable[[Path], list[Path]]] = {
    "clips": lambda home: originals(home, CLIPS),
    "photos": lambda home: originals(home, PHOTOS),
    "speech": lambda home: originals(home, SPEECH),
    "short-clips": lambda home: derived(home, CLIPS, "2s.mp4", f"-t 2 -r 25 -s 640x360 {H264}"),
    "pngs": lambda home: derived(home, PHOTOS, "1080.png", "-s 1440x1080 -pix_fmt rgb24"),
    "thumbnails": lambda home: derived(home, PHOTOS, "small.jpg", "-s 160x120 -pix_fmt yuvj420p -q:v 4"),
    "notes": lambda home: [note(home, stars) for stars in range(5)],
    "hevc": lambda home: derived(
        home,
        only(CLIPS, "video/h264_720p.mp4"),
        "4k.mp4",
        "-t 2 -an -s 3840x2160 -c:v libx265 -preset ultrafast -b:v 20M -x265-params log-level=error",
    ),
}

# Inputs of one file that lasts SIZE seconds: a seed, looped.
RECORDINGS: dict[str, Callable[[Path], list[Path]]] = {
    "video": lambda home: derived(home, only(CLIPS, "video/car-detection.mp4"), "silent.mp4", "-an -c copy"),
    "small-video": lambda home: derived(
        home, only(CLIPS, "video/bikes.mp4"), "180p.mp4", f"-r 12 -s 320x180 -g 48 -b:v 300k {H264}"
    ),
    "audio": lambda home: derived(home, only(SPEECH, "audio/jfk.flac"), "mono.wav", "-ac 1"),
}

# Inputs of SIZE rows: expressions over the row's number, i.
TABLES = {
    "events": """format('{{"service": "api-{}", "latency_ms": {}, "status": 200, "region": "eu-west"}}',
                        hash(i, 1) % 50, hash(i) % 1200) AS payload, i AS id""",
    "sales": """i AS id, 'category-' || hash(i, 1) % 100 AS category, (hash(i) % 500000) / 100 AS amount,
                ['north', 'south', 'east', 'west'][1 + (hash(i, 2) % 4)::INT] AS region""",
    # A kibibyte a row, and one row in ten is a repeat.
    "documents": "i - (i % 10 = 9)::INT AS id, repeat(md5(id::VARCHAR), 32) AS text",
    "long-strings": "i AS id, repeat(md5(i::VARCHAR)[:7] || ' ', 2000 + i % 100) AS text",
    "wide-table": "i AS id, "
    + ", ".join(
        [f"(hash(i, {n}) % 1000)::INT", f"hash(i, {n}) % 9973 / 7", f"'tag-' || hash(i, {n}) % 50"][n % 3] + f" AS c{n}"
        for n in range(499)
    ),
}


def write_table(
    folder: Path, size: int, select: str, joined: str = "", options: str = "", kind: str = "parquet"
) -> None:
    parts = FILES_IN_A_TABLE if size >= 100 else 1
    for part in range(parts):
        rows = f"range({size * part // parts}, {size * (part + 1) // parts}) AS numbers(i)"
        query = f"COPY (SELECT {select} FROM {rows} {joined}) TO ? (FORMAT {kind.replace('jsonl', 'json')} {options})"
        duckdb.execute(query, [f"{folder}/{part}.{kind}"])


def write_shards(folder: Path, files: list[Path], size: int) -> None:
    for part in range(FILES_IN_A_TABLE):
        with tarfile.open(folder / f"{part}.tar", "w", format=tarfile.USTAR_FORMAT, dereference=True) as shard:
            for i in range(part, size, FILES_IN_A_TABLE):
                shard.add(files[i % len(files)], f"{i:06}.jpg")


def link(folder: Path, files: list[Path], size: int) -> None:
    for i in range(size):
        seed = files[i % len(files)]
        os.link(seed, folder / f"{i:06}{seed.suffix}")


def make(folder: Path, final: Path, home: Path, name: str, size: int) -> None:
    if name in FILES:
        link(folder, FILES[name](home), size)
    elif name in RECORDINGS:
        (seed,) = RECORDINGS[name](home)
        target, codec = ("long.flac", "flac") if name == "audio" else ("long.mp4", "copy")
        seeds.ffmpeg(folder / target, "-stream_loop", "-1", "-i", seed, "-t", str(size), "-c", codec)
    elif name in TABLES:
        write_table(folder, size, TABLES[name])
    elif name in ("sales-csv", "sales-jsonl"):
        write_table(folder, size, TABLES["sales"], kind=name.removeprefix("sales-"))
    elif name == "shards":
        write_shards(folder, FILES["thumbnails"](home), size)
    else:
        media = originals(home, SPEECH if name == "speech-table" else seeds.UPRIGHT_PHOTOS)
        if name == "photo-table":
            # Paths in a table must lie in its own folder.
            (folder / "_images").mkdir()
            link(folder / "_images", media, len(media))
            media = [final / "_images" / path.name for path in sorted((folder / "_images").iterdir())]
        duckdb.execute("CREATE TABLE media (n INT, image VARCHAR, audio BLOB)")
        duckdb.executemany(
            "INSERT INTO media VALUES (?, ?, ?)",
            [(n, str(path), path.read_bytes() if name == "speech-table" else None) for n, path in enumerate(media)],
        )
        column = "audio" if name == "speech-table" else "image"
        # A dictionary would store each distinct file only once.
        write_table(
            folder, size, f"i AS id, {column}", f"JOIN media ON n = i % {len(media)}", ", DICTIONARY_SIZE_LIMIT 0"
        )


def main() -> None:
    cache, name, size = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    root = cache / f"v{VERSION}-{'corpus' if seeds.CORPUS else 'generated'}"
    home, final, partial = root / "seeds", root / f"{name}-{size}", root / f"partial-{name}-{size}"
    if not final.exists():
        shutil.rmtree(partial, ignore_errors=True)
        home.mkdir(parents=True, exist_ok=True)
        partial.mkdir()
        make(partial, final, home, name, size)
        partial.rename(final)
    # Reading it all spares the first engine a cold page cache.
    megabytes = sum(len(path.read_bytes()) for path in final.iterdir() if path.is_file()) / 1e6
    unit = "files" if name in FILES else "s" if name in RECORDINGS else "rows"
    print(f"{final}\n{size:,} {unit}, {megabytes:,.0f} MB")


if __name__ == "__main__":
    main()
