import pytest

from labelplan._core.names import is_model_name, model_annotator

MODELS = (
    "llm,llm:gpt-4o,llm:claude,LLM label,gpt4_label,GPT-4o,ChatGPT,model_prediction,claude_answer,"
    "prediction,y_pred,gemma-2-9b,claude-3-opus,Llama3,mistral_7b,modelLabel,AI label"
)
OTHERS = (
    "Claude,Gemma,Claude Dupont,gemma2,Bert,model,car_model,model_year,Ai,A2GPT7XK,gemini77,"
    "llm_confidence,gpt4_explanation,model_name,label,rater 1,predrag"
)


@pytest.mark.parametrize("name", MODELS.split(","))
def test_models(name):
    assert is_model_name(name)


@pytest.mark.parametrize("name", OTHERS.split(","))
def test_people_cars_and_notes_are_not_models(name):
    assert not is_model_name(name)


def test_the_prefix_is_given_once():
    assert [model_annotator(name) for name in ("gpt4", "llm:x", "LLM:x")] == [
        "llm:gpt4",
        "llm:x",
        "llm:x",
    ]
