# Writes scales.csv, the reference for test_scales.py: Rscript scales.R
# The answers are made up by a formula that the test repeats. Alpha comes from Hoyt's analysis of variance.
people <- 12
rating <- outer(1:people, 1:10, function(p, q) pmin(5, pmax(1, p %% 5 + (p * q + q * q) %% 3)))
rating[, c(2, 4, 6, 8, 10)] <- 6 - rating[, c(2, 4, 6, 8, 10)]
slider <- outer(1:people, 1:6, function(p, q) (p * 3 + p * q %% 4 + q) %% 20 + 1)

alpha <- function(x) {
  cells <- data.frame(y = c(x), person = factor(c(row(x))), item = factor(c(col(x))))
  table <- anova(lm(y ~ person + item, cells))
  value <- 1 - table["Residuals", "Mean Sq"] / table["person", "Mean Sq"]
  c(value, 1 - (1 - value) * qf(c(0.975, 0.025), table["person", "Df"], table["Residuals", "Df"]))
}
row_of <- function(scale, items, scores) c(scale, alpha(items), paste(format(scores, digits = 15), collapse = " "))

sus <- cbind(rating[, c(1, 3, 5, 7, 9)] - 1, 5 - rating[, c(2, 4, 6, 8, 10)])
three <- cbind(rating[, 1], 6 - rating[, 2], rating[, 3])
load <- cbind(slider[, 1:3], 22 - slider[, 4], slider[, 5:6])
rows <- rbind(
  row_of("usability", sus, 2.5 * rowSums(sus)),
  row_of("liking", three, rowMeans(three)),
  row_of("total", three, rowSums(three)),
  row_of("workload", load, rowSums((load - 1) * 5) / 6)
)
colnames(rows) <- c("scale", "alpha", "low", "high", "scores")
write.csv(rows, "scales.csv", row.names = FALSE, quote = FALSE)
