"""A batch as Argilla 2 records, in the shape that `records.from_json` takes."""

from labelplan._readers import round_trip_fields
from labelplan._writers.jobs import HandOff, Workload, json_bytes


def hand_off(work: Workload) -> HandOff:
    files = {
        f"{stem}.json": json_bytes(
            [
                {
                    "id": job.item,
                    "fields": {work.text_key: job.text, round_trip_fields.NOTE: job.note},
                    "metadata": job.fields,
                }
                for job in jobs
            ]
        )
        for stem, jobs in work.jobs.items()
    }
    plain = all(name == text for name, text in work.choices.items())
    labels = list(work.choices) if plain else dict(work.choices)
    question = "MultiLabelQuestion" if work.is_multi_label else "LabelQuestion"
    settings = (
        "Create a new dataset for each person, since a known id would update the old record. "
        f"Its settings are: rg.Settings(fields=[rg.TextField({work.text_key!r}), "
        f"rg.TextField({round_trip_fields.NOTE!r}, title='Note', required=False)], "
        f"questions=[rg.{question}({work.question!r}, labels={labels!r})], "
        "allow_extra_metadata=True, distribution=rg.TaskDistribution(min_submitted=1))",
        "Load that person's file with dataset.records.from_json(FILE). One response for each "
        "record is enough: the overlap is already in the files.",
        "When the work is done, save dataset.records.to_list(flatten=True) with json.dump. "
        "The nested export cannot tell drafts from submitted responses.",
    )
    return HandOff(files, settings)
