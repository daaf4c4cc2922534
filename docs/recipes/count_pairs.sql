WITH members AS (
    SELECT DISTINCT basket, item FROM loans WHERE basket IS NOT NULL AND item IS NOT NULL
),
counted AS (
    SELECT basket, item FROM members
    WHERE basket IN (SELECT basket FROM members GROUP BY basket HAVING COUNT(*) <= 1000)
)
SELECT x.item AS a, y.item AS b, COUNT(*) AS weight
FROM counted AS x JOIN counted AS y ON x.basket = y.basket AND x.item < y.item
GROUP BY x.item, y.item
