from bayes_sym import Model


def test_a_difference_too_small_to_show_is_still_refuted():
    model = Model.parse("x ~ Normal(0, sd=1)")
    assert model.check("P(x < 20) = 1").verdict == "refuted"
    assert model.check("P(x < 20) + P(x > 20) = 1").verdict == "proved"
