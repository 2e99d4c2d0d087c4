"""Each program's own table."""

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from fewcall.errors import InputError
from fewcall.events import Band
from fewcall.tables import read_events, read_marks

RAVEN = "Selection|View|Channel|Begin Time (s)|End Time (s)|Low Freq (Hz)|High Freq (Hz)"


def tabbed(*lines):
    return "\n".join(lines).replace("|", "\t") + "\n"


def test_raven_selection_is_read_once_for_each_channel_with_the_spectrograms_band(read):
    marks = read(
        tabbed(
            RAVEN + "|Annotation",
            "1|Waveform 1|1|1.5|2.0|0|22050|owl",
            "1|Spectrogram 1|1|1.5|2.0|800|2400|owl",
            "1|Spectrogram 1|2|1.5|2.0|800|2400|owl",
            "2|Waveform 1|1|3.5|4.0|0|0|owl",
        )
    ).marks
    assert [(m.start, m.channel, m.band) for m in marks] == [
        (1.5, 1, Band(800, 2400)),
        (1.5, 2, Band(800, 2400)),
        (3.5, 1, None),
    ]
    assert marks[0].origin == "marks.dat, line 3"


def test_raven_sequence_times_become_times_in_each_file(read):
    marks = read(
        tabbed(
            RAVEN + "|Begin File|Begin Path|File Offset (s)",
            r"1|Spectrogram 1|1|1.23456789|2.0|800|2400|a.wav|E:\dusk\a.wav|1.2346",
            r"2|Spectrogram 1|1|119.5|120.25|800|2400|b.wav|E:\dusk\b.wav|59.5",
        )
    ).marks
    assert [(m.file, m.start, m.end) for m in marks] == [
        ("E:/dusk/a.wav", 1.23456789, 2.0),
        ("E:/dusk/b.wav", 59.5, 60.25),
    ]


@pytest.mark.parametrize(
    ("column", "values", "remedy"),
    [("Begin File", ("a.wav", "b.wav"), "File Offset"), ("File Offset (s)", ("1", "1"), "Begin File")],
)
def test_raven_sequence_that_does_not_place_its_calls_is_refused(read, column, values, remedy):
    rows = [f"{n}|Spectrogram 1|1|{60 * n + 1}|{60 * n + 2}|8|24|{value}" for n, value in enumerate(values)]
    with pytest.raises(InputError, match=f"several recordings.*{remedy}"):
        read(tabbed(f"{RAVEN}|{column}", *rows))


def test_quotation_marks_in_raven_labels_do_not_swallow_rows(spans):
    rows = [f"{n}|Spectrogram 1|1|{n}|{n}.5|8|24|{label}" for n, label in enumerate(["owl", '"', '"'], 1)]
    assert spans(tabbed(RAVEN + "|Species", *rows)) == [(1, 1.5, "owl"), (2, 2.5, '"'), (3, 3.5, '"')]


def test_audacity_labels_may_mix_bands_points_and_decimal_commas(read):
    table = read(
        tabbed(
            "0,5|1,25|owl", "\\|800,5|2400", "2|3", "4|4|peep", "5|click", "6|7|from start to end", "\\|-1|-1"
        )
    )
    assert table.format == "audacity"
    assert [(m.start, m.end, m.label, m.band) for m in table.marks] == [
        (0.5, 1.25, "owl", Band(800.5, 2400)),
        (2, 3, "", None),
        (4, 4, "peep", None),
        (5, 5, "click", None),
        (6, 7, "from start to end", None),
    ]
    lasting = table.without_points()
    assert [m.start for m in lasting.marks] == [0.5, 2, 6]
    assert "2, the first at marks.dat, line 4" in lasting.notes[0]


@pytest.mark.parametrize("label", ["♂ song", "cú mèo", "pääskynen", "ñandú", "“owl” – ½", "É", "フクロウ"])
@pytest.mark.parametrize("rows", [1, 5])
def test_short_tables_keep_their_accents_in_every_encoding(spans, label, rows):
    text = "".join(f"{n}.250000\t{n}.800000\t{label}\r\n" for n in range(rows))
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        if (data := text.encode(encoding, "ignore")).decode(encoding) == text:
            assert [mark[2] for mark in spans(data)] == [label] * rows


LAYER = """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE sonic-visualiser>
<sv><data><model id="1" sampleRate="48000" dataset="0" subtype="box"/><dataset id="0">
<point frame="24000" value="400" duration="12000" extent="1100" label="owl"/></dataset></data></sv>"""


@pytest.mark.parametrize(
    "contents", [LAYER, "0.5,0.75,400,1500,owl\n", "START,END,MINFREQ,MAXFREQ,LABEL\n0.5,0.75,400,1500,owl\n"]
)
def test_sonic_visualiser_box(read, contents):
    (mark,) = read(contents).marks
    assert (mark.start, mark.end, mark.band, mark.label) == (0.5, 0.75, Band(400, 1500), "owl")


def test_sonic_visualisers_own_headings_give_hertz(read):
    (mark,) = read("START,END,EXTENT START,EXTENT END,LABEL\n1.25,1.8,60,140,whale\n").marks
    assert (mark.band, mark.label) == (Band(60, 140), "whale")


@pytest.mark.parametrize(
    "contents",
    [
        "TIME,VALUE,DURATION,LABEL\n1.250000000,0,0.500000000,owl\n3.000000000,7,0.250000000\n",
        "TIME,VALUE,DURATION,LEVEL,LABEL\n1.25,440,0.5,0.8,owl\n3,440,0.25,0.8\n",
        "1.250000000,0,0.500000000,owl\n3.000000000,7,0.250000000\n",
        "1.250000000\t2\t0.500000000\towl\n3.000000000\t7\t0.250000000\n",
        "1.250000000,440.5,0.500000000,0.8,owl\n3.000000000,441,0.250000000,0.8\n",
        "FRAME,VALUE,DURATION,LABEL,SAMPLE RATE\n10000,0,4000,owl,8000\n24000,7,2000,,8000\n",
    ],
)
def test_sonic_visualiser_regions_and_notes(spans, contents):
    assert spans(contents) == [(1.25, 1.75, "owl"), (3, 3.25, "")]


def test_times_in_samples_need_a_rate(read, spans):
    with pytest.raises(InputError, match="'STARTFRAME' is in samples"):
        read("STARTFRAME,ENDFRAME,LABEL\n24000,36000,owl\n")
    with pytest.raises(InputError, match="may count samples"):
        read("a.wav,5013,10972,annotated,ambient\n")
    assert spans("STARTFRAME,ENDFRAME,Sample rate\n24000,36000,48000\n") == [(0.5, 0.75, "")]


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_textgrid_gives_what_praatio_wrote(tmp_path, read, spans, form, encoding):
    calls = [(0.00005, 0.5, 'Mésange "tsi" 2'), (1.0, 1.5, "item [2]: size = 3!")]
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("song", calls, 0, 9))
    grid.addTier(textgrid.PointTier("peaks", [(4.0, "peak")], 0, 9))
    grid.save(str(tmp_path / "a.TextGrid"), form, includeBlankSpaces=True)
    text = (tmp_path / "a.TextGrid").read_text("utf-8")
    assert spans(text.encode(encoding)) == [*calls, (4, 4, "peak")]
    assert spans(text, label_column="song") == calls
    assert spans(text.replace(" = ", "\xa0=\xa0"))[::2] == [calls[0], (4, 4, "peak")]
    with pytest.raises(InputError, match=r"no tier 'sing'.*'song', 'peaks'"):
        read(text, label_column="sing")
    with pytest.raises(InputError, match="cut short"):
        read(text[: text.index("1.5")])


@pytest.mark.parametrize(("manual", "label"), [("Myodau", "Myodau"), ("", "MYOSPP")])
def test_kaleidoscope_prefers_the_human_label(read, manual, label):
    (mark,) = read(
        "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,AUTO ID*,MANUAL ID\n"
        f"D:\\bats,s1,a.wav,1,2.5,0.25,MYOSPP,{manual}"
    ).marks
    assert (mark.file, mark.channel, mark.start, mark.end, mark.label) == (
        "D:/bats/s1/a.wav",
        2,
        2.5,
        2.75,
        label,
    )


@pytest.mark.parametrize(
    "contents",
    [
        tabbed(
            RAVEN + "|Common Name|Species Code|Confidence|Begin Path|File Offset (s)",
            "1|Spectrogram 1|1|63.0|66.0|0|15000|Tawny Owl|tawowl1|0.8|a.wav|3.0",
        ),
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
        "3.0,6.0,Strix aluco,Tawny Owl,0.8,a.wav",
        tabbed("3.0|6.0|Tawny Owl|0.8"),
    ],
)
def test_birdnet_rows_are_windows_without_a_band(tmp_path, read, contents):
    table = read(contents)
    assert [(m.start, m.end, m.label, m.band) for m in table.marks] == [(3, 6, "Tawny Owl", None)]
    assert "fixed windows" in table.notes[0]
    assert read_events(tmp_path / "marks.dat")[0].score == 0.8


def test_birdnets_row_for_a_recording_without_detections_is_no_mark(tmp_path, read):
    table = read(
        tabbed(
            RAVEN + "|Common Name|Species Code|Confidence|Begin Path|File Offset (s)",
            "1|Spectrogram 1|1|0|3|0|15000|nocall|nocall|1.0|a.wav|0",
            "2|Spectrogram 1|1|63.0|66.0|0|15000|Tawny Owl|tawowl1|0.8|b.wav|3.0",
        )
    )
    assert [m.file for m in table.marks] == [e.file for e in read_events(tmp_path / "marks.dat")] == ["b.wav"]


def test_dcase_marks_are_the_pos_rows_alone(tmp_path, read):
    table = read("Audiofilename,Starttime,Endtime,OVEN,SWTH\na.wav,1,2,POS,NEG\na.wav,3,4,UNK,pos \n")
    assert [[(m.start, m.label) for m in marks] for marks in (table.marks, table.unsure, table.negative)] == [
        [(1, "OVEN"), (3, "SWTH")],
        [(3, "OVEN")],
        [(1, "SWTH")],
    ]
    assert [event.label for event in read_events(tmp_path / "marks.dat")] == ["OVEN", "SWTH"]
    assert read("Audiofilename,Starttime,Endtime,Q\na.wav,1,2,UNK\n").marks == []
    with pytest.raises(InputError, match="line 3: 'POSS' under 'Q' should be POS, NEG or UNK"):
        read("Audiofilename,Starttime,Endtime,Q\na.wav,1,2,POS\na.wav,3,4,POSS\n")


def test_rejected_detections_are_not_examples(read):
    table = read("start,end,label,verdict\n1,2,owl,yes\n3,4,owl,no\n5,6,owl,unsure\n7,8,owl,\n")
    assert [[m.start for m in marks] for marks in (table.marks, table.negative, table.unsure)] == [
        [1, 7],
        [3],
        [5],
    ]


def test_warbler_frequencies_are_kilohertz(read):
    (mark,) = read(
        '"","sound.files","selec","start","end","bottom.freq","top.freq"\n"1","a.wav",1,1,2,4.07,8.5'
    ).marks
    assert (mark.file, mark.band) == ("a.wav", Band(4070, 8500))


def test_folder_of_clips_gives_one_mark_for_each(tmp_path):
    with pytest.raises(InputError, match="no recordings"):
        read_marks(tmp_path)
    for name, samples in [("owl/a.wav", 4000), ("wind/b.FLAC", 2000)]:
        (tmp_path / name).parent.mkdir()
        soundfile.write(tmp_path / name, np.zeros(samples), 8000)
    marks = read_marks(tmp_path)
    assert [(m.start, m.end, m.label) for m in marks] == [(0, 0.5, "owl"), (0, 0.25, "wind")]
    assert (tmp_path / "owl" / "a.wav").samefile(marks[0].file)
    soundfile.write(tmp_path / "night.wav", np.zeros(200_000), 1000)
    with pytest.raises(InputError, match=r"night\.wav: it lasts 200 s"):
        read_marks(tmp_path)
