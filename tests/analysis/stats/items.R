# Rscript items.R: the p-values that test_items.py holds, from the mean squares of R's analysis of variance.
d <- expand.grid(item = 1:7, participant = 1:12, side = 1:2)
d$value <- with(d, as.numeric((participant * 7 + item^2 * 3 + participant * item * side) %% 11 <
  2 + (participant * side) %% 5 + (side == 1) * (item %% 4) * 2))
d[1:3] <- lapply(d[1:3], factor)
p <- function(effect, parts, df) pf(effect / sum(parts), 1, sum(parts)^2 / sum(parts^2 / df), lower.tail = FALSE)
squares <- function(formula, data) anova(lm(formula, data))

same <- squares(value ~ (side + participant + item)^2, d)
terms <- c("side:participant", "side:item", "Residuals")
cat("same people", sprintf("%.12g", p(same["side", "Mean Sq"], same[terms, "Mean Sq"] * c(1, 1, -1), same[terms, "Df"])), "\n")

apart <- squares(value ~ side * item + side:participant, d)
welch <- with(aggregate(value ~ participant + side, d, mean), t.test(value ~ side)$parameter)
cat("different people", sprintf("%.12g", p(apart["side", "Mean Sq"], apart[terms, "Mean Sq"] * c(1, 1, -1), c(welch, 6, 6 * welch))), "\n")
