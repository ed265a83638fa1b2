# Rscript expected.R, in this folder: makes each design's made-up ratings, and what base R finds in them.
set.seed(15)
options(contrasts = c("contr.sum", "contr.poly"))
found <- list()
keep <- function(design, what, ...) {
  values <- c(...)
  found[[length(found) + 1]] <<- data.frame(design, what, column = names(values), value = sprintf("%.15g", values))
}
# Each sequence is its conditions in order. People differ, later blocks score higher, and the spread grows with the mean.
ratings <- function(design, sequences, sizes, means, lost = 0) {
  of <- rep(names(sequences), sizes)
  d <- do.call(rbind, lapply(seq_along(of), function(i) {
    met <- sequences[[of[i]]]
    data.frame(participant = paste0("p", i), sequence = of[i], block = seq_along(met), condition = met,
               y = round(rnorm(1, 4) + 0.2 * seq_along(met) + rnorm(length(met), means[met], 0.5 + means[met] / 2), 1))
  }))
  d$y[sample(nrow(d), lost)] <- NA
  write.csv(d, paste0(design, ".csv"), row.names = FALSE, na = "", quote = FALSE)
  subset(d, !is.na(y))
}
wide <- function(d, by = "condition") tapply(d$y, list(d$participant, d[[by]]), mean)
t_row <- function(t) c(difference = mean(t$conf.int), low = t$conf.int[1], high = t$conf.int[2], p = t$p.value)
rank_row <- function(...) with(suppressWarnings(wilcox.test(...)), c(rank_statistic = unname(statistic), rank_p = p.value))
lm_row <- function(fit, term) setNames(c(coef(fit)[term], confint(fit, term), coef(summary(fit))[term, 4]),
                                       paste0("adjusted_", c("difference", "low", "high", "p")))
tost <- function(margin, ...) {
  inner <- t.test(..., conf.level = 0.9)$conf.int
  c(equivalence_low = inner[1], equivalence_high = inner[2], equivalence_p = max(
    t.test(..., mu = -margin, alternative = "greater")$p.value, t.test(..., mu = margin, alternative = "less")$p.value))
}
# Type III: the whole model against the one without a term's columns, on the within-people contrasts M less X.
repeated <- function(y, x, without, M, X, idata) {
  smaller <- if (length(without) < ncol(x)) lm(y ~ 0 + x[, -without]) else lm(y ~ 0)
  a <- if (length(without) < ncol(x)) anova(lm(y ~ 0 + x), smaller, M = M, X = X, idata = idata, test = "Spherical")[2, ]
       else anova(lm(y ~ 1), M = M, X = X, idata = idata, test = "Spherical")[1, ]
  c(f = a[["F"]], df = abs(a[["num Df"]]), error_df = a[["den Df"]], p_spherical = a[["Pr(>F)"]], p = a[["G-G Pr"]])
}

# 2 x 3 between people, with unequal cells
cells <- as.vector(outer(c("flat", "bonus"), c("none", "before", "after"), paste, sep = "-"))
d <- ratings("factorial", as.list(setNames(cells, cells)), c(7, 9, 6, 10, 8, 5), setNames(c(0, .3, .5, .4, .6, 2), cells), 2)
d$pay <- sub("-.*", "", d$condition)
d$advice <- sub(".*-", "", d$condition)
a <- drop1(fit <- lm(y ~ pay * advice, d), . ~ ., test = "F")
for (term in rownames(a)[-1]) keep("factorial", term, f = a[term, "F value"], df = a[term, "Df"], error_df = fit$df.residual,
                                   p = a[term, "Pr(>F)"], partial_eta2 = a[term, "Sum of Sq"] / a[term, "RSS"])
y <- split(d$y, d$condition)
first <- t.test(y$`bonus-after`, y$`flat-after`)
w <- c(`flat-before` = 0.5, `bonus-before` = 0.5, `flat-none` = -1)
parts <- w^2 * sapply(y[names(w)], var) / lengths(y[names(w)])
estimate <- sum(w * sapply(y[names(w)], mean))
df <- sum(parts)^2 / sum(parts^2 / (lengths(y[names(w)]) - 1))
p <- c(first$p.value, 2 * pt(-abs(estimate) / sqrt(sum(parts)), df))
keep("factorial", "contrast 1", t_row(first), p_holm = p.adjust(p)[1], tost(1.5, y$`bonus-after`, y$`flat-after`))
keep("factorial", "contrast 2", difference = estimate, low = estimate - qt(0.975, df) * sqrt(sum(parts)), p = p[2],
     p_holm = p.adjust(p)[2])

# Mixed: pay between people, and advice within them in three orders
advice <- c("none", "before", "after")
orders <- lapply(0:2, function(k) advice[(0:2 + k) %% 3 + 1])
sequences <- setNames(c(lapply(orders, function(o) paste0("flat-", o)), lapply(orders, function(o) paste0("bonus-", o))),
                      paste0("s", 1:6))
d <- ratings("mixed", sequences, c(4, 3, 4, 5, 6, 4), setNames(c(0, .3, .5, .4, .6, 2), cells), 3)
d$advice <- sub(".*-", "", d$condition)
y <- na.omit(wide(d, "advice")[, advice])
pay <- factor(sub("-.*", "", d$condition[match(rownames(y), d$participant)]))
x <- model.matrix(~pay)
levels <- data.frame(advice = factor(advice))
a <- anova(lm(rowMeans(y) ~ pay))
keep("mixed", "pay", f = a[1, "F value"], df = 1, error_df = a[2, "Df"], p = a[1, "Pr(>F)"], n = nrow(y))
keep("mixed", "advice", repeated(y, x, 1, ~advice, ~1, levels))
keep("mixed", "pay:advice", repeated(y, x, 2, ~advice, ~1, levels))
v <- wide(d)
gain <- function(pay) na.omit(v[, paste0(pay, "-after")] - v[, paste0(pay, "-none")])
keep("mixed", "bonus-after - bonus-none", t_row(t.test(gain("bonus"))), rank_row(round(gain("bonus"), 9)))
keep("mixed", "bonus-after - flat-after", t_row(t.test(v[, "bonus-after"], v[, "flat-after"])),
     rank_row(v[, "bonus-after"], v[, "flat-after"]))
keep("mixed", "contrast 1", t_row(t.test(gain("bonus"), gain("flat"))))

# 2 x 3 within people, in a Latin square
sequences <- setNames(lapply(0:5, function(k) cells[(c(0, 1, 5, 2, 4, 3) + k) %% 6 + 1]), paste0("s", 1:6))
d <- ratings("within", sequences, c(3, 2, 3, 2, 3, 3), setNames(c(0, .3, .5, .4, .6, 2), cells), 2)
y <- na.omit(wide(d)[, cells])
levels <- data.frame(pay = factor(sub("-.*", "", cells)), advice = factor(sub(".*-", "", cells)))
one <- matrix(1, nrow(y))
keep("within", "pay", repeated(y, one, 1, ~ pay + advice, ~advice, levels))
keep("within", "advice", repeated(y, one, 1, ~ pay + advice, ~pay, levels))
keep("within", "pay:advice", repeated(y, one, 1, ~ pay * advice, ~ pay + advice, levels))
d <- transform(d, block = factor(block), condition = relevel(factor(condition), "flat-none"))
fit <- lm(y ~ participant + block + condition, d, contrasts = list(block = contr.treatment, condition = contr.treatment(levels(d$condition))))
change <- na.omit(wide(d)[, "bonus-none"] - wide(d)[, "flat-none"])
keep("within", "bonus-none - flat-none", t_row(t.test(change)), lm_row(fit, "conditionbonus-none"))
keep("within", "contrast 1", t_row(t.test(change)), tost(1.5, change))
keep("within", "block 6", setNames(lm_row(fit, "block6"), c("difference", "low", "high", "p")))

# Before, during and after: everyone starts and ends alone
sequences <- list(control = rep("alone", 3), feedback = c("alone", "feedback", "alone"), tutor = c("alone", "tutor", "alone"))
d <- ratings("prepost", sequences, c(11, 13, 9), c(alone = 0, feedback = 1, tutor = 1.5), 4)
y <- wide(d, "block")
group <- d$sequence[match(rownames(y), d$participant)]
for (block in 1:3) for (pair in combn(names(sequences), 2, simplify = FALSE)) {
  what <- paste(pair[2], "-", pair[1], "at", block)
  values <- split(y[, block], group)
  keep("prepost", what, t_row(t.test(values[[pair[2]]], values[[pair[1]]])), rank_row(values[[pair[2]]], values[[pair[1]]]))
  treated <- as.numeric(group == pair[2])
  other <- as.numeric(!group %in% pair)
  if (block > 1) keep("prepost", what, lm_row(lm(y[, block] ~ y[, 1] + treated + other), "treated"))
}

keep("power", "paired", n = ceiling(power.t.test(delta = 0.05, sd = 0.12, sig.level = 0.05 / 3, power = 0.9, type = "paired", strict = TRUE)$n))
write.csv(do.call(rbind, found), "expected.csv", row.names = FALSE, quote = FALSE)
