"""What to do while a round is out."""

from labelplan._core.model_names import MODEL_PREFIX
from labelplan._project.folder import round_folder
from labelplan._project.ledger import is_model
from labelplan._project.project import Project
from labelplan._writers.sheets import sheet_names

FILES_NAMED = 5


def waiting_advice(project: Project) -> tuple[str, str]:
    """The steps as one text, and the name of the next command."""
    command = "autolabel" if _models_to_run(project) else "next"
    return " ".join(waiting_steps(project)), command


def waiting_steps(project: Project) -> tuple[str, ...]:
    steps, out = [], project.out
    folder = round_folder(project.folder, int(out["round"].max()))
    if project.queries:
        steps.append("Correct what is queried, since those labels cannot be used as they stand.")
    for model in sorted(set(out.loc[is_model(out), "annotator"])):
        if model in _models_to_run(project):
            steps.append(f"Run `{project.command('autolabel')}` to ask {model}.")
        else:
            name = model.removeprefix(MODEL_PREFIX)
            steps.append(
                f"Ask {model} with `{project.command('autolabel')} --model {name} --base-url URL`, "
                f'or put its labels in "{folder}".'
            )
    if people := set(out.loc[~is_model(out), "annotator"]):
        files = [f"{name}.xlsx" for name in sheet_names(people).values()]
        shown = ", ".join(files[:FILES_NAMED]) + (" and more" if files[FILES_NAMED:] else "")
        steps.append(
            f'Have each person fill in their workbook ({shown}), and put it back in "{folder}".'
        )
    if (out["step"] == "adjudicate").any():
        steps.append("The adjudicator's answers are taken as right, so ask someone you trust.")
    steps.append(f"Then run `{project.command('next')}`. With --cancel, it gives up on the rest.")
    return tuple(steps)


def _models_to_run(project: Project) -> set[str]:
    """Those with rows out that the settings say how to ask."""
    name = str(project.settings.get("model", "")).removeprefix(MODEL_PREFIX)
    return {own for own in project.owed if own.casefold() == (MODEL_PREFIX + name).casefold()}
