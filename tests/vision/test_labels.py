import json
from collections import Counter

import cv2
import numpy as np
import pytest

from cranepilot.core.errors import InputError
from cranepilot.vision.labels.folder import read_labelled

BOX = "<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>30</ymax></bndbox>"
VOC = "<annotation><object><name>{}</name>" + BOX + "</object></annotation>"
COCO = {
    "categories": [{"id": 1, "name": "hole"}],
    "images": [{"id": 7, "file_name": "C:\\photos\\a.JPG"}],
    "annotations": [{"id": 1, "image_id": 7, "category_id": 1, "bbox": [20, 10, 40, 20]}],
}
OUTLINE = {"shapes": [{"label": "hole", "points": [[20, 10], [60, 10], [60, 30], [20, 30]], "shape_type": "polygon"}]}
RECTANGLE = {"shapes": [{"label": "hole", "points": [[60, 30], [20, 10]], "shape_type": "rectangle"}]}


def save(folder, name, content=None, **how):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, **how)
    else:
        cv2.imwrite(str(path), np.zeros((100, 200), np.uint8) if content is None else content)


@pytest.mark.parametrize("how", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}], ids=["clean", "windows"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Annotations/a.xml", VOC.format("hole")),
        ("labels/a.txt", "0 0.2 0.2 0.2 0.2\n\n"),
        ("annotations/instances.json", json.dumps(COCO)),
        ("images/a.json", json.dumps(OUTLINE)),
        ("images/a.json", json.dumps(RECTANGLE)),
    ],
)
def test_every_format_gives_the_same_hole(tmp_path, name, text, how):
    save(tmp_path, "images/a.JPG")
    save(tmp_path, "images/unlabelled.jpg")
    save(tmp_path, name, text, **how)
    (image,) = read_labelled(tmp_path)
    assert image.path.name == "a.JPG"
    assert image.shapes[0].box_px == pytest.approx([19.5, 9.5, 59.5, 29.5])


@pytest.mark.parametrize(
    ("name", "level"), [("a_mask.png", 255), ("masks/a.png", 1), ("masks/a.jpg", 255), ("SegmentationClass/a.png", 128)]
)
def test_a_mask_gives_an_outline_and_wins_over_a_box(tmp_path, name, level):
    mask = np.zeros((100, 200), np.uint8)
    mask[10:30, 20:60] = level
    save(tmp_path, "a.png")
    save(tmp_path, "a.xml", VOC.format("hole"))
    save(tmp_path, name, mask)
    save(tmp_path, "SegmentationObject/a.png", mask)
    ((hole,),) = (image.shapes for image in read_labelled(tmp_path))
    assert (hole.kind, hole.centre_px.tolist()) == ("rim", [39.5, 19.5])


def test_a_set_without_a_split_is_split_7_2_1_and_a_given_split_is_kept(tmp_path):
    for index in range(20):
        save(tmp_path, f"loose/{index}.png")
        save(tmp_path, f"loose/{index}.xml", VOC.format("hole"))
    assert Counter(image.split for image in read_labelled(tmp_path / "loose")) == {"train": 14, "val": 4, "test": 2}
    save(tmp_path, "loose/ImageSets/Main/val.txt", "\n".join(map(str, range(20))))
    assert {image.split for image in read_labelled(tmp_path / "loose")} == {"val"}
    for split, text in (("train", "0 0.2 0.2 0.2 0.2"), ("valid", "")):
        save(tmp_path, f"yolo/images/{split}/a.png")
        save(tmp_path, f"yolo/labels/{split}/a.txt", text)
    assert [(image.split, len(image.shapes)) for image in read_labelled(tmp_path / "yolo")] == [
        ("train", 1),
        ("val", 0),
    ]


def test_other_classes_are_never_learnt_as_lockholes(tmp_path):
    for name in ("hole", "truck"):
        save(tmp_path, f"{name}.png")
        save(tmp_path, f"{name}.xml", VOC.format(name))
    with pytest.raises(InputError, match=r"'hole', 'truck'.*--label"):
        read_labelled(tmp_path)
    assert [len(image.shapes) for image in read_labelled(tmp_path, "hole")] == [1, 0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", "<annotation><object>", "a.xml: broken label"),
        ("a.xml", VOC.format("x").replace("<xmax>60</xmax>", ""), "a.xml: .*'xmax' is missing"),
        ("a.xml", VOC.format("x").replace("60", "5"), "a.xml: .*no area"),
        ("a.xml", VOC.format("x").replace("20", "900").replace("60", "960"), "a.xml: .*outside a.png"),
        ("b.xml", VOC.format("x"), "b.xml: its image 'b'"),
        ("a.txt", "0 0.2 0.2 0.2 0.2\n0 40 20 40 20", "a.txt, line 2"),
        ("a.txt", "0 nan 0.2 0.2 0.2", "a.txt, line 1"),
        ("a.txt", "inf 0.2 0.2 0.2 0.2", "a.txt, line 1"),
        ("labels/b.txt", "0 0.2 0.2 0.2 0.2", "b.txt: its image 'b'"),
        ("a.xml", "<annotations/>", "a.xml: not Pascal VOC"),
        ("a.xml", "<annotation><size><width>400</width><height>200</height></size></annotation>", "400 × 200"),
        ("all.json", json.dumps(COCO).replace('"hole"', "null"), "all.json, annotation 1: .*should be text"),
        ("a.json", "{", "a.json: broken label"),
        ("all.json", json.dumps(COCO).replace("bbox", "box"), "all.json, annotation 1"),
        ("a_mask.png", np.zeros((5, 5), np.uint8), "a_mask.png: .*for an image of 5 × 5"),
    ],
)
def test_a_broken_label_names_its_file(tmp_path, name, content, message):
    save(tmp_path, "a.png")
    save(tmp_path, name, content)
    with pytest.raises(InputError, match=message):
        read_labelled(tmp_path)


def test_a_mask_with_several_classes_needs_one_chosen_whatever_its_depth(tmp_path):
    mask = np.zeros((100, 200), np.uint16)
    mask[10:30, 20:60], mask[50:90, 100:180] = 1, 2
    save(tmp_path, "a.png")
    save(tmp_path, "a_mask.png", mask)
    with pytest.raises(InputError, match="'mask-1', 'mask-2'"):
        read_labelled(tmp_path)
    assert [hole.centre_px.tolist() for hole in read_labelled(tmp_path, "mask-1")[0].shapes] == [[39.5, 19.5]]


def test_each_yolo_batch_has_its_own_class_order_and_turned_boxes_stay_boxes(tmp_path):
    for batch, name, text in (("a", "data.yaml", "names: [truck, lockhole]"), ("b", "classes.txt", "Lockhole\ntruck")):
        save(tmp_path, f"{batch}/{name}", text)
        save(tmp_path, f"{batch}/images/1.png")
        save(tmp_path, f"{batch}/labels/1.txt", "0 0.2 0.2 0.2 0.2\n1 0.5 0.5 0.7 0.5 0.7 0.7 0.5 0.7")
    found = [(hole.kind, hole.box_px[0]) for image in read_labelled(tmp_path) for hole in image.shapes]
    assert found == [("box", 99.5), ("box", pytest.approx(19.5))]


def test_a_folders_split_wins_over_a_list_of_bare_names(tmp_path):
    for place in ("obj_Train_data", "obj_Validation_data"):
        save(tmp_path, f"{place}/1.png")
        save(tmp_path, f"{place}/1.txt", "0 0.2 0.2 0.2 0.2")
    save(tmp_path, "Validation.txt", "data/obj_Validation_data/1.png")
    assert [image.split for image in read_labelled(tmp_path)] == ["train", "val"]


@pytest.mark.parametrize(
    "files",
    [
        {"CAF\u00c9.XML": VOC.format("hole"), "VAL.TXT": "caf\u00e9\r\n"},
        {"val/Caf\u00e9.TXT": "1 0.2 0.2 0.2 0.2", "DATA.YML": "names: [truck, hole]"},
        {"VAL.JSON": json.dumps(COCO).replace("a.JPG", "caf\u00e9.jpg")},
        {"val/caf\u00e9_MASK.PNG": None},
        {
            "m/a_mask.png": None,
            "truth.jsonl": '{"image": "x\\\\cafe\u0301.JPG", "mask": "m\\\\a_mask.png", "split": "Val"}',
        },
    ],
)
def test_names_match_as_they_do_on_windows_and_macos(tmp_path, files):
    mask = np.zeros((100, 200), np.uint8)
    mask[10:30, 20:60] = 255
    save(tmp_path, "x/cafe\u0301.JPG")
    for name, text in files.items():
        save(tmp_path, name, text or mask, encoding="utf-8-sig")
    (image,) = read_labelled(tmp_path)
    assert (image.path.is_file(), image.split, image.shapes[0].label in ("hole", "mask-255")) == (True, "val", True)
    assert image.shapes[0].centre_px == pytest.approx([39.5, 19.5])


def test_numbers_as_text_and_spaces_round_a_class_change_nothing(tmp_path):
    save(tmp_path, "a.png")
    as_text = COCO["annotations"][0] | {"bbox": ["20", "10", "40", "20"], "iscrowd": "0"}
    save(tmp_path, "all.json", json.dumps(COCO | {"annotations": [as_text]}).replace('"hole"', '" Hole "'))
    (hole,) = read_labelled(tmp_path, "hole")[0].shapes
    assert (hole.label, hole.difficult, hole.box_px.tolist()) == ("hole", False, [19.5, 9.5, 59.5, 29.5])


def test_a_class_typed_another_way_is_kept_and_a_misspelt_one_is_named(tmp_path):
    for stem, name in zip("abc", ["lockhole", "\uff2c\uff4f\uff43\uff4bhole", "lokhole"], strict=True):
        save(tmp_path, f"{stem}.png")
        save(tmp_path, f"{stem}.xml", VOC.format(name), encoding="utf-8")
    told = []
    assert [len(image.shapes) for image in read_labelled(tmp_path, tell=told.append)] == [1, 1, 0]
    assert told[0].endswith("lockholes are 'lockhole', and not 'lokhole'")
