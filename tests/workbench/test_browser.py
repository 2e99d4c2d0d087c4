"""The page in real Chromium, against the real command."""

import csv
import re
import shutil

import numpy as np
import pytest
import soundfile

from fewcall import Detector
from fewcall.survey import Filter, Run


def expect(locator):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect(locator)


def evaluate(page, script):
    """Run `script` with the page's `state`, and the `plot` that maps seconds and hertz to pixels."""
    return page.evaluate(f"""async () => {{
        const {{ state }} = await import("./js/state.js");
        const plot = (await import("./js/axes.js")).plotOf(document.querySelector("#timeline"));
        return {script};
    }}""")


def wait_for(page, script):
    for _ in range(1000):
        if evaluate(page, script):
            return
        page.wait_for_timeout(30)
    pytest.fail(f"never true: {script}")


def drag(page, start, end):
    """From one (seconds, hertz) of the spectrogram to another."""
    origin = page.locator("#timeline").bounding_box()
    for (seconds, hz), button in ((start, page.mouse.down), (end, page.mouse.up)):
        x, y = evaluate(page, f"[plot.x({seconds}), plot.y({hz})]")
        page.mouse.move(origin["x"] + x, origin["y"] + y)
        button()
    expect(page.locator("#saved")).to_have_text("All work saved")


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#saved")).to_have_text("All work saved")


def download(page, path, *clicks):
    with page.expect_download() as pending:
        for selector in clicks:
            page.click(selector)
    pending.value.save_as(path)
    return pending.value.suggested_filename


def marks(page):
    return evaluate(page, "state.marks")


def test_from_a_bare_recording_to_a_validated_detector(start_server, visit, make_audio, tmp_path):
    starts = [1 + 1.5 * number for number in range(38)]
    soundfile.write(tmp_path / "dusk.wav", make_audio(starts, seconds=60), 16_000)
    page = visit(start_server(tmp_path / "dusk.wav").address)
    page.fill("#label", "owl")
    page.keyboard.press("Enter")
    for start in starts[:5]:
        drag(page, (start, 3600), (start + 0.2, 1900))
    expect(page.locator(".card[data-loaded]")).to_have_count(5)

    press(page, "f")
    expect(page.locator("body[data-step=judge] .card[aria-selected=true]")).to_be_visible()
    page.select_option("#order", "best")
    page.locator("#threshold").fill("0.1")
    assert int(page.inner_text("#kept")) == sum(
        one.score >= 0.1 for one in Run(tmp_path / "dusk.wav.workbench").detections()
    )
    with page.expect_response("**/api/queue?*order=informative*") as dealt:
        page.select_option("#order", "informative")
    wait_for(
        page,
        f"String(state.items.map(({{ id }}) => id)) === String({[one['id'] for one in dealt.value.json()]})",
    )

    def answer(number):
        for _ in range(number):
            start = evaluate(page, "state.selected.start")
            press(page, "y" if min(abs(start - call) for call in starts) < 0.1 else "n")

    expect(page.locator(".card[aria-selected=true]")).to_be_visible()
    answer(3)
    press(page, "uz")
    expect(page.locator(".card .badge:visible")).to_have_count(3)
    press(page, "i")
    expect(page.locator(".card .badge:visible")).to_have_count(0)
    expect(page.locator(".card[aria-selected=true]")).to_be_visible()

    press(page, "v")
    page.click("text=Draw a sample")
    expect(page.locator(".card[aria-selected=true]")).to_be_visible()
    page.uncheck("#autoplay")
    # Judging every detection leaves nothing to the luck of the draw.
    size = page.locator(".card").count()
    answer(page.locator(".card[data-tone='']").count())
    expect(page.locator("#sample-facts")).to_contain_text(f"{size} of {size} judged")
    assert evaluate(page, "state.validation.more") == 0
    page.locator("#threshold").fill("0.05")
    page.fill("#wanted", "50")
    page.keyboard.press("Enter")
    page.click("#use-threshold")
    expect(page.locator("#interval")).to_contain_text("95% interval")

    assert download(page, tmp_path / "owl.fewcall", "#save") == "owl.fewcall"
    detector = Detector.load(tmp_path / "owl.fewcall")
    assert (detector.label, len(detector.examples) + len(detector.counter_examples)) == ("owl", 8)
    assert detector.validation["low"] >= 0.5
    assert detector.threshold == float(page.inner_text("#threshold-value"))
    page.locator("#threshold").fill("0.5")
    download(page, tmp_path / "owl.csv", "#export", "[data-table=csv]")
    exported = [
        float(row["start"])
        for row in csv.DictReader((tmp_path / "owl.csv").read_text("utf-8-sig").splitlines())
    ]
    assert exported == pytest.approx(starts, abs=0.1)

    press(page, "i")
    page.click("#question .primary")
    expect(page.locator("#interval")).to_have_text("Not measured yet.")


def test_boxes_adjust_and_undo_and_outlive_a_killed_server(start_server, visit, scene):
    server = start_server(scene.audio)
    page = visit(server.address)
    drag(page, (4, 4000), (6, 2000))
    drag(page, (6, 3000), (7, 3000))
    drag(page, (5, 3000), (6, 4000))
    edges = ("start", "end", "low", "high")
    assert [marks(page)[0][edge] for edge in edges] == pytest.approx([5, 8, 3000, 5000], rel=0.02)
    page.keyboard.down("Shift")
    drag(page, (7, 4000), (9, 2000))
    page.keyboard.up("Shift")
    assert [mark["start"] for mark in marks(page)] == pytest.approx([5, 7], rel=0.02)
    press(page, "z")
    page.click(".card")
    press(page, ["c", "Delete"])
    assert marks(page) == []
    press(page, ["z", "z", "Control+z"])
    [kept] = marks(page)
    assert [kept[edge] for edge in edges] == pytest.approx([4, 7, 2000, 4000], rel=0.02)
    assert kept["verdict"] == "yes"

    server.kill()
    server.wait()
    page.mouse.move(800, 200)
    page.mouse.down()
    page.mouse.move(900, 300)
    page.mouse.up()
    expect(page.locator("#toast")).to_contain_text("not stored")
    assert marks(page) == [kept]
    assert marks(visit(start_server(scene.audio).address)) == [kept]


def test_viewing_and_playing(start_server, visit, scene):
    page = visit(start_server(scene.audio).address)

    def brightness(seconds, hz):
        page.wait_for_selector("#timeline[aria-busy=false]")
        context = "document.querySelector('#picture').getContext('2d')"
        return evaluate(page, f"{context}.getImageData(plot.x({seconds}), plot.y({hz}), 1, 1).data[0]")

    press(page, ["+", "+", "ArrowRight"])
    assert evaluate(page, "state.view") == pytest.approx({"start": 7.5 + 5 / 3, "span": 5})
    page.fill("#high-khz", "4")
    page.keyboard.press("Enter")
    assert brightness(10.3, 2750) > 200 > brightness(11, 2750)
    press(page, " ")
    page.wait_for_function("() => document.querySelector('#play').classList.contains('active')")
    while not (cursor := evaluate(page, "state.cursor")):
        page.wait_for_timeout(20)
    assert cursor > 9
    press(page, " ")
    expect(page).to_have_url(re.compile("high=4000"))
    page.reload()
    assert brightness(12.6, 2750) > 200
    assert evaluate(page, "state.band") == {"low": 0, "high": 4000}


def test_two_tabs_share_a_run_without_overwriting(start_server, visit, season):
    server = start_server(season)
    first, second = visit(server.address), visit(server.address)
    for page in (first, second):
        expect(page.locator(".card[aria-selected=true]")).to_be_visible()
    held = []
    second.route("**/api/status*", held.append)
    press(first, "y")
    second.keyboard.press("n")
    expect(second.locator("#toast")).to_contain_text("changed elsewhere")
    expect(second.locator("#saved")).to_have_text("Last change not saved")
    second.unroute("**/api/status*")
    press(second, "n")
    for page in (first, second):
        expect(page.locator(".card .badge:visible")).to_have_text(["Yes", "No"])

    first.select_option("#order", "nightly")
    first.click("#filter")
    first.select_option("[name=site]", "south")
    first.fill("[name=first_night]", "2024-04-05")
    expect(first.locator(".card footer span")).to_have_text(["south", "Night of 5 Apr, 21:00"] * 3)
    first.click("text=Clear filters")
    expect(first.locator(".card")).to_have_count(9)
    press(first, ["Escape", "y"])
    expect(first.locator(".card").nth(3)).to_have_attribute("aria-selected", "true")
    server.kill()
    assert [one.verdict for one in Run(season).records()] == ["yes", "no", "yes"]


def test_marks_on_a_replaced_recording_wait_for_the_users_word(start_server, visit, scene, make_audio):
    page = visit(start_server(scene.audio, "--examples", scene.marks).address)
    expect(page.locator(".card")).to_have_count(5)
    soundfile.write(scene.audio, make_audio(seconds=30), scene.rate)
    expect(page.locator("#recording-facts")).to_contain_text("30 s")
    expect(page.locator("#set-aside")).to_contain_text("dusk.wav has changed")
    expect(page.locator(".card")).to_have_count(0)
    page.click("#set-aside button")
    expect(page.locator(".card")).to_have_count(5)
    expect(page.locator("#set-aside")).to_be_hidden()


def test_labels_and_file_names_stay_text(start_server, visit, scene, tmp_path):
    name, label = "a&amp;b '#1' 100%.wav", "<img src=x onerror=alert(1)>"
    (tmp_path / "night").mkdir()
    for copy in (name, "other.wav"):
        shutil.copy(scene.audio, tmp_path / "night" / copy)
    scene.marks.write_text(f"start,end,label\n1,1.2,{label}\n2.7,2.9,{label}\n5,5.2,<b>wind</b>\n")
    page = visit(start_server(tmp_path / "night").address)
    page.set_input_files("#marks-file", scene.marks)
    expect(page.locator("#labels span")).to_have_text(["<b>wind</b>", label])
    press(page, "2")
    expect(page.locator("#label")).to_have_value(label)
    expect(page.locator(".card .image[style]")).to_have_count(2)
    page.click("#recording")
    expect(page.locator("#recording-list span")).to_have_text([name, "other.wav"])
    page.click("#recording-list >> text=other.wav")
    expect(page.locator("#recording")).to_have_text("other.wav")
    assert page.locator("img").count() == 1


def selected(page):
    expect(page.locator(".card[aria-selected=true]")).to_be_visible()
    return evaluate(page, "state.selected")


def shows_selected(page):
    wait_for(page, "state.selected && (await import('./js/view.js')).inView(state.selected)")


def search(page, key):
    number = evaluate(page, "state.status.search.number")
    page.keyboard.press(key)
    wait_for(page, f"state.status.search.number > {number} && !state.status.search.running")


def test_verdicts_stay_in_hand_through_improve_undo_and_redo(start_server, visit, scene):
    page = visit(start_server(scene.audio).address)
    page.set_input_files("#marks-file", scene.marks)
    expect(page.locator(".card")).to_have_count(5)
    search(page, "f")
    expect(page.locator("#learned")).to_have_text(re.compile(r"Looks for 200 ms at [\d.]+ kHz – [\d.]+ kHz"))
    page.locator("#threshold").fill("0.2")
    page.locator("#threshold").blur()
    rejected = selected(page)
    press(page, "n")
    search(page, "i")
    expect(page.locator("#toast")).to_contain_text("threshold is now 0.50, not 0.20")
    expect(page.locator("#tally")).to_contain_text("1 no")
    for key, tally in (("z", "0 no"), ("Shift+Z", "1 no")):
        press(page, [key])
        expect(page.locator("#toast")).to_contain_text("done: a verdict of no")
        expect(page.locator("#tally span").nth(1)).to_have_text(tally)
    assert len(marks(page)) == 5

    page.select_option("#order", "judged")
    expect(page.locator(".card")).to_have_count(6)
    assert selected(page)["start"] == rejected["start"]
    press(page, "y")
    page.locator("#threshold").fill("1")
    page.click("#export")
    expect(page.locator("#exports [data-rows]")).to_have_text(["6 rows", "6 rows"])
    page.keyboard.press("Escape")
    page.locator(".card").first.click()
    press(page, ["Delete"])
    expect(page.locator(".card")).to_have_count(5)
    press(page, "zzzz")
    expect(page.locator("#toast")).to_have_text("Undone: loading owl.csv.")
    press(page, "z")
    expect(page.locator("#toast")).to_have_text("There is nothing to undo.")
    press(page, ["Shift+Z"])
    assert len(marks(page)) == 5


def test_keys_act_only_on_what_is_on_show_and_the_place_is_kept(start_server, visit, season):
    server = start_server(season)
    page = visit(server.address)
    page.uncheck("#autoplay")
    page.select_option("#order", "best")
    page.locator("#threshold").fill("0.99")
    page.locator("#threshold").blur()
    expect(page.locator(".card")).to_have_count(Run(season).count(Filter(min_score=0.99)))
    shows_selected(page)

    call = selected(page)
    press(page, "+++")
    shows_selected(page)
    view = evaluate(page, "state.view")
    page.keyboard.press("g")
    page.keyboard.type(f"0:{round(call['start'] + 10) % 20:02}\n")
    assert evaluate(page, "state.cursor") == round(call["start"] + 10) % 20
    press(page, "b")
    wait_for(page, f"state.view.start === {view['start']}")
    page.locator(".card").first.click()
    press(page, ["Shift+ArrowRight" if call["start"] < 10 else "Shift+ArrowLeft"] * 9 + ["y"])
    expect(page.locator("#toast")).to_contain_text("out of view")
    assert Run(season).records() == []
    shows_selected(page)

    page.locator("#threshold").fill("0.5")
    page.click("#filter")
    page.fill("[name=min_score]", "7")
    page.check("[name=here]")
    expect(page.locator("#empty")).to_contain_text("from 0 to 1")
    page.fill("[name=min_score]", "0.6")
    page.keyboard.press("Tab")
    page.keyboard.press("Escape")
    page.evaluate("document.activeElement.blur()")
    page.click("#recording")
    page.click("#recording-list >> text=south/20240404_210000.wav")
    expect(page.locator("#recording")).to_have_text("south/20240404_210000.wav")
    press(page, ["PageDown"])
    expect(page.locator(".card").first).to_have_attribute("title", re.compile("south/20240405"))
    expect(page.locator("#recording-facts")).to_contain_text("Night of 5 Apr 2024, from 21:00:00")

    page.fill("#high-khz", "5")
    page.keyboard.press("Enter")
    page.locator(".card").nth(2).click()
    place = "[state.recording.file, state.view, state.band, state.selected.id, state.items]"
    shows_selected(page)
    before = evaluate(page, place)
    wait_for(page, f"(await (await fetch('api/place')).text()).includes('selected={before[3]}')")
    server.kill()
    again = visit(start_server(season).address)
    shows_selected(again)
    assert evaluate(again, place) == before


def test_a_folder_with_an_empty_file_two_channels_and_several_tables(start_server, visit, scene, tmp_path):
    (folder := tmp_path / "night").mkdir()
    for name, seed in (("a.wav", 0), ("c.wav", 1)):
        soundfile.write(
            folder / name, np.column_stack([scene.samples[::-1], scene.samples / (1 + seed)]), scene.rate
        )
    (folder / "b.wav").touch()
    page = visit(start_server(folder).address)
    page.select_option("#channel", "2")
    wait_for(page, "state.recording.channel === 2")
    page.fill("#low-khz", "1.5")
    page.fill("#high-khz", "4")
    page.keyboard.press("Enter")
    drag(page, (10.2, 3000), (10.4, 3000))
    assert [(mark["low"], mark["high"]) for mark in marks(page)] == [(1500, 4000)]
    press(page, ["PageDown"])
    expect(page.locator("#recording")).to_have_text("c.wav")
    expect(page.locator("#toast")).to_contain_text("cannot be read: b.wav")
    press(page, ["Delete"])
    expect(page.locator("#toast")).to_contain_text("Select a mark")
    assert len(marks(page)) == 1

    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        const tables = { "a.csv": "1,1.2\\n2.7,2.9", "bad.csv": "70,71", "c.csv": "4.1,4.3" };
        for (const [name, rows] of Object.entries(tables))
            dataTransfer.items.add(new File([`start,end\\n${rows}`], name));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    expect(page.locator("#toast")).to_contain_text(
        re.compile("Loaded 2 marks.*bad.csv, line 2.*Loaded 1 mark", re.S)
    )
    search(page, "f")
    expect(page.locator("#find span")).to_have_text("Improve")
    assert {one.channel for one in Run(tmp_path / "night.workbench").detections()} == {2}
    page.click("#recording")
    expect(page.locator("#recording-list button")).to_have_text(
        [re.compile(text) for text in ("b.wav.*It is empty", r"a.wav3 marks · \d+ detections", "c.wav1 mark")]
    )


def test_presence_is_confirmed_site_by_site_and_night_by_night(start_server, visit, season):
    page = visit(start_server(season).address)
    page.uncheck("#autoplay")
    page.select_option("#order", "nightly")
    nights = [("north", 3), ("north", 4), ("south", 4), ("south", 5)]
    expect(page.locator("#cards h3")).to_have_text(
        [f"{site} · Night of {day} Apr 2024" for site, day in nights]
    )
    for done in range(4):
        expect(page.locator("#presence")).to_contain_text(f"{done} of 4 site-nights done")
        shows_selected(page)
        press(page, "y")
    expect(page.locator("#empty h2")).to_have_text("Every site and night is done")


def test_auto_speed_follows_the_call_and_not_the_view(start_server, visit, make_audio, tmp_path):
    soundfile.write(tmp_path / "fast.wav", make_audio([0.2], seconds=1, rate=192_000), 192_000)
    page = visit(start_server(tmp_path / "fast.wav").address)
    expect(page.locator("#speed option").first).to_have_text("Auto 1/10×")
    drag(page, (0.2, 6000), (0.4, 1000))
    expect(page.locator("#speed option").first).to_have_text("Auto 1×")


def test_labels_are_marked_by_their_number_keys(start_server, visit, chorus, tmp_path):
    page = visit(start_server(chorus.audio, "-o", tmp_path / "work").address)
    page.fill("#label", "up")
    page.keyboard.press("Enter")
    page.click("#add-label")
    page.keyboard.type("steep\n")
    expect(page.locator("#labels [aria-checked=true] span")).to_have_text("steep")
    drag(page, (1.2, 4200), (1.4, 1600))
    drag(page, (2.5, 3600), (2.7, 1900))
    press(page, "1")
    drag(page, (4.5, 3600), (4.7, 1900))
    expect(page.locator("#labels button")).to_have_text(["1up2", "2steep1"])
    said = [(one.label, round(one.start, 1), one.verdict) for one in Run(tmp_path / "work").records()]
    assert said == [("steep", 1.2, "yes"), ("up", 2.5, "yes"), ("up", 4.5, "yes")]
    inks = "[state.records, state.otherRecords].map(([one]) => inkOf(one))"
    colours = evaluate(page, f"(({{ inkOf }}) => {inks})(await import('./js/timeline.js'))")
    assert len(set(colours)) == 2

    press(page, "zz")
    expect(page.locator("#labels button")).to_have_text(["1up0", "2steep2"])
    press(page, "3")
    expect(page.locator("#toast")).to_have_text("There is no label 3.")
    page.click("#labels >> text=up")
    page.click("#remove-label")
    expect(page.locator("#labels")).to_be_hidden()
    expect(page.locator(".card")).to_have_count(2)


def test_a_card_gets_another_label_with_one_key_and_one_undo(start_server, visit, chorus, tmp_path):
    page = visit(start_server(chorus.audio, "-o", tmp_path / "work").address)
    page.set_input_files("#marks-file", chorus.marks)
    expect(page.locator("#toast")).to_contain_text("Loaded 12 marks of 3 labels")
    search(page, "f")
    page.uncheck("#autoplay")
    page.select_option("#order", "file")
    press(page, "l")
    wait_for(page, "state.status.label === 'steep' && state.items[0]?.high < 6000 && state.selected")
    wait_for(page, "new Set(state.otherDetections.map(({ label }) => label)).size === 2")

    def verdicts():
        return [(one.label, one.verdict) for one in Run(tmp_path / "work").records() if not one.is_mark]

    card = selected(page)
    press(page, "3")
    expect(page.locator(".card .badge:visible")).to_have_text(["→ up"])
    assert (verdicts(), selected(page) == card) == ([("steep", "no"), ("up", "yes")], False)
    press(page, "z")
    assert (verdicts(), selected(page)) == ([], card)
    press(page, ["Shift+Z"])
    press(page, "y")
    expect(page.locator(".card .badge:visible")).to_have_text(["Yes"])
    assert verdicts() == [("steep", "yes")]

    press(page, "0")
    drag(page, *[(chorus.calls["up"][5] + 0.1, 2750)] * 2)  # a click on another label's detection
    press(page, "2")
    assert verdicts()[1:] == [("up", "no"), ("steep", "yes")]

    download(page, tmp_path / "all.csv", "#export", "[data-table=csv]")
    rows = csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines())
    assert {row["label"] for row in rows} == {*chorus.calls}
    assert download(page, tmp_path / "all.fewcall", "#save") == "chorus.fewcall"
    assert Detector.load(tmp_path / "all.fewcall").labels == ("high", "steep", "up")
